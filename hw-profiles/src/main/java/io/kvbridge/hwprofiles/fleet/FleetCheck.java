package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.fleet.FleetResult.State;
import io.kvbridge.hwprofiles.report.HostName;
import io.kvbridge.hwprofiles.report.Machine;
import io.kvbridge.hwprofiles.report.MachineKind;
import io.kvbridge.hwprofiles.report.MaxAge;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.ReportCheck;
import io.kvbridge.hwprofiles.report.Status;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gives one verdict on a folder of reports, and on the links between their nodes if those were measured. */
public final class FleetCheck {
    /**
     * What the operator asks of the fleet.
     *
     * @param check why {@code check-report} would refuse a report, apart from its host and age
     * @param hosts empty if the fleet is whichever nodes have reports
     * @param slowRatio the share of the median rate under which a node or a link is slow
     */
    public record Terms(
            String profile,
            String commit,
            Function<Report, List<String>> check,
            List<Host> hosts,
            Optional<MaxAge> maxAge,
            double slowRatio,
            boolean allowDirty,
            boolean allowDrift) {}

    private final Terms terms;
    private final List<Node> nodes = new ArrayList<>();
    private final NameIndex<Node> byName = new NameIndex<>();
    private final List<String> objections = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();

    private FleetCheck(Terms terms) {
        this.terms = terms;
    }

    public static FleetResult of(Path folder, Optional<LinkRun> links, Terms terms) {
        return new FleetCheck(terms).run(new Filing(FiledReport.under(folder, terms.check()), terms.hosts()), links);
    }

    private FleetResult run(Filing filing, Optional<LinkRun> links) {
        filing.byNode.forEach(this::addNode);
        if (nodes.isEmpty()) {
            objections.add("the folder holds no report");
        }
        if (terms.hosts().isEmpty()) {
            notes.add("No list of hosts was given, so a node with no report cannot be noticed.");
        }
        if (terms.maxAge().isEmpty()) {
            notes.add("No limit on age was given, so no report counts as stale.");
        }
        filing.unlisted.forEach(report -> notes.add(report.file() + " is not for a listed host, and was left out."));
        markSharedKernels();
        List<Drift> drift = findDrift();
        List<Spread> speeds = findSlowNodes();
        links.ifPresentOrElse(
                this::checkLinks,
                () -> notes.add("No link between nodes was measured: the folder has no " + LinkRun.JSON + "."));

        List<FleetResult.Node> results = nodes.stream().map(Node::result).toList();
        List<String> all = Stream.concat(
                        results.stream()
                                .filter(node -> node.status() != State.PASS)
                                .map(node -> node.host() + ": " + String.join("; ", node.objections())),
                        objections.stream())
                .toList();
        return new FleetResult(
                FleetResult.VERSION,
                all.isEmpty(),
                terms.profile(),
                terms.commit(),
                Instant.now().truncatedTo(ChronoUnit.SECONDS).toString(),
                results,
                results.stream()
                        .filter(node -> node.status() == State.MISSING)
                        .map(FleetResult.Node::host)
                        .toList(),
                all,
                nodes.stream()
                        .filter(node -> node.own != null)
                        .collect(Collectors.groupingBy(node -> node.kind, TreeMap::new, Collectors.counting())),
                drift,
                speeds,
                notes);
    }

    /** A node's own newest run of the profile counts. A report that cannot be read might be that one. */
    private void addNode(String name, List<FiledReport> reports) {
        Node node = new Node(name);
        nodes.add(node);
        byName.put(name, node);
        FiledReport report = reports.stream()
                .max(Comparator.comparing((FiledReport one) -> !one.readable())
                        .thenComparing(one -> HostName.same(one.host(), name))
                        .thenComparing(one -> one.profile().equals(terms.profile()))
                        .thenComparing(FiledReport::startedAt)
                        .thenComparing(one -> !one.objections().isEmpty()))
                .orElse(null);
        if (report == null) {
            node.object(State.MISSING, "it has no report");
            return;
        }
        node.file = report.file();
        if (report.readable() && !HostName.same(report.host(), name)) {
            node.object(State.COPIED, "its report is a copy: " + report.file() + " was written on " + report.host());
            return;
        }
        State refused = report.verdict() == Status.NOT_RUN_HARDWARE ? State.NOT_RUN_HARDWARE : State.FAILED;
        report.objections().forEach(why -> node.object(refused, why));
        if (!report.readable()) {
            return;
        }
        node.own = report;
        node.kind = report.kind();
        Optional<String> stale = terms.maxAge().flatMap(age -> age.objection(report.startedAt()));
        stale.ifPresent(why -> node.object(State.STALE, why));
        node.comparable = stale.isEmpty()
                && report.profile().equals(terms.profile())
                && !report.machine().equals(Machine.UNKNOWN);
        reports.stream()
                .filter(other -> other.verdict() == Status.FAIL
                        && other.profile().equals(terms.profile())
                        && !other.isTheSameRunAs(report))
                .forEach(other -> notes.add(name + " also has a run that failed: " + other.file() + "."));
    }

    private void markSharedKernels() {
        Map<String, List<Node>> byBoot = new HashMap<>();
        for (Node node : nodes) {
            if (node.own != null) {
                node.own
                        .machine()
                        .bootId()
                        .ifPresent(id -> byBoot.computeIfAbsent(id, _ -> new ArrayList<>())
                                .add(node));
            }
        }
        List<Node> sharing = byBoot.values().stream()
                .filter(group -> group.size() > 1)
                .flatMap(List::stream)
                .toList();
        sharing.forEach(node -> node.kind = node.kind.sharingAKernel());
        if (!sharing.isEmpty()) {
            notes.add(
                    sharing.size()
                            + " nodes share a kernel with another, as containers of one machine do. None of them counts as physical.");
        }
    }

    /** Calls with each node whose report describes it as it is now. */
    private void forComparable(BiConsumer<Node, FiledReport> action) {
        nodes.stream()
                .filter(node -> node.comparable)
                .forEach(node -> action.accept(node, Objects.requireNonNull(node.own)));
    }

    private List<Drift> findDrift() {
        Map<String, Machine> machines = new LinkedHashMap<>();
        forComparable((node, report) -> {
            if (node.kind != MachineKind.SIMULATED) {
                machines.put(node.name, report.machine());
            }
        });
        List<Drift> drifts = Drift.among(machines);
        for (Drift drift : terms.allowDrift() ? List.<Drift>of() : drifts) {
            Drift.Version usual = drift.versions().getFirst();
            for (Drift.Version other :
                    drift.versions().subList(1, drift.versions().size())) {
                String why = "its " + drift.what() + " is " + other.version() + ", where "
                        + usual.nodes().size() + " of " + machines.size() + " nodes have " + usual.version();
                other.nodes().forEach(name -> object(name, State.DRIFTED, why));
            }
        }
        return drifts;
    }

    private List<Spread> findSlowNodes() {
        record Group(String name, MachineKind kind) {}
        Map<Group, Map<String, Double>> rates = new LinkedHashMap<>();
        forComparable((node, report) -> report.rates()
                .forEach((name, rate) -> rates.computeIfAbsent(new Group(name, node.kind), _ -> new LinkedHashMap<>())
                        .put(node.name, rate)));
        List<Spread> spreads = new ArrayList<>();
        rates.forEach((group, byNode) -> spreads.add(Spread.of(group.name(), group.kind(), byNode, terms.slowRatio())));
        for (Node node : nodes) {
            ToDoubleFunction<Spread> rate =
                    spread -> spread.gbPerSecond().getOrDefault(node.name, Double.POSITIVE_INFINITY);
            List<Spread> slow = spreads.stream()
                    .filter(spread -> rate.applyAsDouble(spread) < spread.slowBelow())
                    .toList();
            slow.stream()
                    .min(Comparator.comparingDouble(spread -> rate.applyAsDouble(spread) / spread.median()))
                    .ifPresent(worst -> node.object(
                            State.SLOW,
                            "it is slow" + (slow.size() > 1 ? " in " + slow.size() + " cases" : "") + ": "
                                    + worst.name() + " ran at " + Spread.show(rate.applyAsDouble(worst))
                                    + " GB/s, and the median is " + Spread.show(worst.median())));
        }
        return spreads;
    }

    private void checkLinks(LinkRun run) {
        List<String> unfit = new ArrayList<>();
        if (!run.commit().equalsIgnoreCase(terms.commit())) {
            unfit.add("it is for the commit " + run.commit() + ", not " + terms.commit());
        }
        if (run.dirty() && !terms.allowDirty()) {
            unfit.add(ReportCheck.DIRTY);
        }
        if (run.simulated()) {
            unfit.add("the run was simulated");
        }
        terms.maxAge().flatMap(age -> age.objection(run.startedAt())).ifPresent(unfit::add);
        if (!unfit.isEmpty()) {
            objections.add(LinkRun.JSON + ": " + String.join("; ", unfit));
        }
        Diagnosis diagnosis = new Diagnosis(run.nodes(), run.links(), terms.slowRatio());
        diagnosis
                .badNodes()
                .forEach((name, fault) -> object(name, fault.onlySlow() ? State.SLOW : State.FAILED, fault.why()));
        objections.addAll(diagnosis.badLinks());
        long left = nodes.size()
                - run.nodes().stream()
                        .flatMap(node -> byName.get(node.name()).stream())
                        .distinct()
                        .count();
        if (left > 0) {
            notes.add(left + " of " + nodes.size() + " nodes took no part in the run between nodes.");
        }
    }

    private void object(String name, State state, String why) {
        byName.get(name).ifPresentOrElse(node -> node.object(state, why), () -> objections.add(name + ": " + why));
    }

    private static final class Node {
        private final String name;
        private final List<String> objections = new ArrayList<>();
        private State state = State.PASS;
        private MachineKind kind = MachineKind.UNKNOWN;
        private String file = "";
        private @Nullable FiledReport own;
        private boolean comparable;

        Node(String name) {
            this.name = name;
        }

        void object(State found, String why) {
            state = found.compareTo(state) < 0 ? found : state;
            objections.add(why);
        }

        FleetResult.Node result() {
            return new FleetResult.Node(name, state, kind, own == null ? "" : own.startedAt(), file, objections);
        }
    }
}
