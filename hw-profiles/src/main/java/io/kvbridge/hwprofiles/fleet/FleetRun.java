package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.hwprofiles.fleet.LinkRun.Link;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Artifact;
import io.kvbridge.hwprofiles.report.Hardware;
import io.kvbridge.hwprofiles.report.Judge;
import io.kvbridge.hwprofiles.report.MachineKind;
import io.kvbridge.hwprofiles.report.Status;
import io.kvbridge.hwprofiles.worker.LinkMeter;
import io.kvbridge.hwprofiles.worker.PeerNode;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;

/**
 * Has hosts that run {@code qualify-peer} read from each other. It only gives orders: no block passes through
 * it.
 */
public final class FleetRun {
    /** All against all takes a round for each node, and the heat map a cell for each pair. */
    public static final int MAX_FOR_ALL = 256;

    public static final String ABSENT_HARDWARE = Status.NOT_RUN_HARDWARE + ": ";
    private static final int GREETINGS_AT_ONCE = 256;

    /**
     * One run, as the operator asked for it.
     *
     * @param time for how long each direction is measured
     * @param timeout for a node's answer, and for each batch
     */
    public record Terms(
            Profile profile,
            Suite suite,
            List<Host> hosts,
            Pairing pairing,
            int pairsAtOnce,
            Duration time,
            Duration timeout,
            double slowRatio,
            boolean rehearsal,
            String commit,
            boolean dirty) {}

    private record Greeted(LinkRun.Node node, Optional<String> bootId) {}

    private final Terms terms;
    private final Bridge bridge;
    private final List<Artifact> artifacts = Artifact.running();
    private final Map<String, String> addresses = new HashMap<>();

    private FleetRun(Terms terms, Bridge bridge) {
        this.terms = terms;
        this.bridge = bridge;
        terms.hosts().forEach(host -> addresses.put(host.name(), host.address()));
    }

    /** Progress hears of each measurement, on any thread. */
    public static LinkRun of(Terms terms, Consumer<Link> progress) throws IOException {
        Instant start = Instant.now();
        try (Bridge bridge = Bridge.start(Settings.defaults().secret(PeerNode.secret()))) {
            FleetRun run = new FleetRun(terms, bridge);
            List<LinkRun.Node> nodes = run.greetAll();
            List<Link> links = new LinkSurvey(nodes, terms.slowRatio(), (from, to) -> {
                        Link link = run.measure(from, to);
                        progress.accept(link);
                        return link;
                    })
                    .run(terms.pairing(), terms.pairsAtOnce());
            Suite.Floor batch = terms.suite().speed().getFirst();
            return new LinkRun(
                    LinkRun.VERSION,
                    terms.profile().name(),
                    terms.suite().name(),
                    batch.blocks() + " × " + batch.blockBytes() + " bytes",
                    terms.pairing().name().toLowerCase(Locale.ROOT),
                    terms.commit(),
                    terms.dirty(),
                    terms.rehearsal(),
                    start.truncatedTo(ChronoUnit.SECONDS).toString(),
                    Duration.between(start, Instant.now()).toMillis() / 1e3,
                    nodes,
                    links);
        }
    }

    private List<LinkRun.Node> greetAll() {
        List<Greeted> all = terms.hosts().stream()
                .gather(Gatherers.mapConcurrent(GREETINGS_AT_ONCE, this::greet))
                .toList();
        Map<Optional<String>, Long> perKernel =
                all.stream().collect(Collectors.groupingBy(Greeted::bootId, Collectors.counting()));
        boolean alone =
                all.stream().filter(one -> one.node().problem().isEmpty()).count() == 1;
        List<LinkRun.Node> nodes = new ArrayList<>();
        for (Greeted one : all) {
            LinkRun.Node node = one.node();
            boolean shares = one.bootId().isPresent() && perKernel.getOrDefault(one.bootId(), 0L) > 1;
            nodes.add(new LinkRun.Node(
                    node.name(),
                    shares ? node.kind().sharingAKernel() : node.kind(),
                    alone && node.problem().isEmpty()
                            ? "no other node could take part, so it was not tested"
                            : node.problem()));
        }
        return nodes;
    }

    private Greeted greet(Host host) {
        PeerNode.Description peer;
        try {
            peer = PeerNode.describe(bridge, host.address(), terms.profile(), terms.timeout());
        } catch (IOException | IllegalArgumentException e) {
            return new Greeted(
                    new LinkRun.Node(host.name(), MachineKind.UNKNOWN, String.valueOf(e.getMessage())),
                    Optional.empty());
        }
        String problem = peer.artifacts().equals(artifacts)
                ? Hardware.missing(terms.profile(), peer.machine(), terms.rehearsal())
                        .map(why -> ABSENT_HARDWARE + why)
                        .orElse("")
                : "it runs other artifacts than this command; give all the same bundle";
        return new Greeted(
                new LinkRun.Node(host.name(), MachineKind.of(peer.machine(), terms.rehearsal()), problem),
                peer.machine().bootId());
    }

    private Link measure(String from, String to) {
        try {
            LinkMeter.Reading reading = PeerNode.measure(
                    bridge,
                    Objects.requireNonNull(addresses.get(from)),
                    Objects.requireNonNull(addresses.get(to)),
                    new LinkMeter.Order(
                            terms.suite().name(),
                            terms.time().toMillis(),
                            terms.timeout().toMillis()));
            String problem = reading.problem().isEmpty()
                    ? Judge.wrongPath(terms.suite(), reading.paths()).orElse("")
                    : reading.problem();
            return new Link(from, to, reading.gbPerSecond(), String.join(", ", reading.paths()), problem);
        } catch (IOException e) {
            return new Link(from, to, 0, "", String.valueOf(e.getMessage()));
        }
    }
}
