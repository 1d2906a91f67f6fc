package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.console.Table;
import io.kvbridge.hwprofiles.fleet.Diagnosis;
import io.kvbridge.hwprofiles.fleet.FleetPage;
import io.kvbridge.hwprofiles.fleet.FleetResult;
import io.kvbridge.hwprofiles.fleet.FleetRun;
import io.kvbridge.hwprofiles.fleet.Host;
import io.kvbridge.hwprofiles.fleet.LinkRun;
import io.kvbridge.hwprofiles.fleet.Pairing;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.ReportFolder;
import io.kvbridge.hwprofiles.report.Status;
import io.kvbridge.hwprofiles.worker.LinkMeter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "qualify-fleet",
        description = {
            "Measure the links between hosts that run 'qualify-peer', and tell a bad node from a bad link.",
            "It writes links.json and a heat map. All need the same bundle, profile and KVBRIDGE_SECRET."
        },
        footer = {
            "  kvbridge qualify-fleet --profile network --hosts hosts.txt --out reports",
            "  kvbridge qualify-fleet --profile b200-rdma --hosts hosts.txt --pattern all --out reports"
        })
final class QualifyFleetCommand implements Callable<Integer>, WritesVerdict {
    private static final List<String> FILES = List.of(LinkRun.JSON, LinkRun.HTML);

    @Mixin
    private ProfileOption profileOption = new ProfileOption();

    @Option(
            names = "--hosts",
            required = true,
            paramLabel = "FILE",
            description = "A line for each node: NAME, HOST:PORT or NAME HOST:PORT. The default port is 7400.")
    private Path hostsFile = Path.of("");

    @Option(names = "--pattern", paramLabel = "NAME", description = "pairs, ring (default) or all.")
    private Pairing pairing = Pairing.RING;

    @Option(names = "--out", paramLabel = "DIR", description = "Where the results go (default: qualification).")
    private @Nullable Path out;

    @Option(
            names = "--suite",
            paramLabel = "NAME",
            description = "Whose path, devices and first batch to use (default: the first with a peer and a speed).")
    private @Nullable String suiteName;

    @Option(
            names = "--seconds",
            paramLabel = "S",
            converter = Seconds.class,
            description = "How long to measure each direction (default: 1).")
    private Duration time = Duration.ofSeconds(1);

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "The time limit for reaching a node, and for each batch (default: 30).")
    private Duration timeout = Duration.ofSeconds(30);

    @Option(
            names = "--parallel",
            paramLabel = "N",
            description = "The most pairs that run at once (default: all of a round).")
    private int parallel = Integer.MAX_VALUE;

    @Mixin
    private SlowOption slow = new SlowOption();

    @Option(names = "--simulated", description = "Rehearse on test doubles or on another model. The run cannot pass.")
    private boolean simulated;

    @Mixin
    private Output output = new Output();

    @Override
    public void clearNamedFolder() {
        if (out != null) {
            WritesVerdict.remove(out, FILES);
        }
    }

    @Override
    public Integer call() {
        Path folder = Objects.requireNonNullElse(out, Path.of("qualification"));
        WritesVerdict.remove(folder, FILES);
        FleetRun.Terms terms = terms();
        try {
            Files.createDirectories(folder);
            LinkRun run = FleetRun.of(terms, this::show);
            Diagnosis diagnosis = new Diagnosis(run.nodes(), run.links(), slow.ratio());
            Status verdict = verdict(run, diagnosis);
            ReportFolder.replace(folder, LinkRun.HTML, FleetPage.of(run, diagnosis, verdict));
            ReportFolder.replace(folder, LinkRun.JSON, Json.pretty(run));
            return conclude(run, diagnosis, verdict, folder);
        } catch (IOException e) {
            throw WritesVerdict.cannotWrite(folder, e);
        }
    }

    private FleetRun.Terms terms() {
        Profile profile = profileOption.read();
        List<Suite> suites =
                profile.suites().stream().filter(Suite::measuresALink).toList();
        Failure.require(
                !suites.isEmpty(),
                "the profile " + profile.name() + " measures nothing between two nodes; "
                        + ProfileOption.FOR_TWO_NODES);
        Suite suite = suites.stream()
                .filter(one -> suiteName == null || one.name().equals(suiteName))
                .findFirst()
                .orElseThrow(() -> Failure.usage("--suite must be one of "
                        + suites.stream().map(Suite::name).toList() + ", not '" + suiteName + "'"));
        List<Host> hosts = Host.read(hostsFile);
        Failure.require(hosts.size() >= 2, hostsFile + " lists one host, and a link needs two");
        Failure.require(
                pairing != Pairing.ALL || hosts.size() <= FleetRun.MAX_FOR_ALL,
                "--pattern all takes up to " + FleetRun.MAX_FOR_ALL + " hosts, not " + hosts.size()
                        + "; use ring, or split the list");
        Failure.require(parallel >= 1, "--parallel must be 1 or more, not " + parallel);
        // Only to check the two times.
        var _ = new LinkMeter.Order(suite.name(), time.toMillis(), timeout.toMillis());
        return new FleetRun.Terms(
                profile,
                suite,
                hosts,
                pairing,
                Math.min(parallel, hosts.size()),
                time,
                timeout,
                slow.ratio(),
                simulated,
                Build.commit(),
                Build.modified());
    }

    private Status verdict(LinkRun run, Diagnosis diagnosis) {
        if (run.nodes().stream().allMatch(node -> node.problem().startsWith(FleetRun.ABSENT_HARDWARE))) {
            return Status.NOT_RUN_HARDWARE;
        }
        return !diagnosis.objections().isEmpty() ? Status.FAIL : simulated ? Status.NOT_RUN_HARDWARE : Status.PASS;
    }

    private void show(LinkRun.Link link) {
        String result =
                link.problem().isEmpty() ? String.format(Locale.ROOT, "%.3f GB/s", link.gbPerSecond()) : link.problem();
        output.err().println(Output.plain(link.from() + " -> " + link.to() + ": " + result));
    }

    private int conclude(LinkRun run, Diagnosis diagnosis, Status verdict, Path folder) {
        List<String> objections = diagnosis.objections();
        Table table = new Table()
                .row("verdict", verdict + (simulated ? " (simulated)" : ""))
                .row("nodes", FleetResult.describe(run.kinds()))
                .row(
                        "links",
                        String.format(
                                Locale.ROOT,
                                "%d directions, usually %.3f GB/s",
                                run.links().size(),
                                diagnosis.usual()));
        objections.forEach(objection -> table.row("because", objection));
        output.print(
                new Result(verdict, objections, diagnosis.usual(), run.nodes(), run.links()),
                table.row("page", folder.resolve(LinkRun.HTML).toString()));
        return switch (verdict) {
            case PASS -> 0;
            case FAIL -> output.endWith(Failure.failed(objections.getFirst()));
            case NOT_RUN_HARDWARE ->
                output.endWith(Failure.unavailable(
                        objections.isEmpty()
                                ? "it passed in a rehearsal, which qualifies nothing"
                                : objections.getFirst().replace(FleetRun.ABSENT_HARDWARE, "")));
        };
    }

    /** The JSON fields, whose names scripts depend on. */
    record Result(
            Status verdict,
            List<String> objections,
            double usualGbPerSecond,
            List<LinkRun.Node> nodes,
            List<LinkRun.Link> links) {}
}
