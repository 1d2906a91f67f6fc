package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.fleet.LinkRun.Link;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.stream.Gatherers;

/**
 * Decides which links to measure, and when: first the pattern, and then whatever is needed to tell who is at
 * fault.
 */
final class LinkSurvey {
    /** A bad node of a large fleet has hundreds of slow links, and repeating them all would show nothing new. */
    private static final int MAX_REPEATS = 64;

    private final List<LinkRun.Node> nodes;
    private final List<String> names;
    private final double slowRatio;
    private final BiFunction<String, String, Link> meter;
    private final Map<List<String>, Link> measured = new ConcurrentHashMap<>();

    /** The meter takes the sender and the receiver, and may be called for several disjoint pairs at once. */
    LinkSurvey(List<LinkRun.Node> nodes, double slowRatio, BiFunction<String, String, Link> meter) {
        this.nodes = nodes;
        this.slowRatio = slowRatio;
        this.meter = meter;
        names = nodes.stream()
                .filter(node -> node.problem().isEmpty())
                .map(LinkRun.Node::name)
                .toList();
    }

    List<Link> run(Pairing pairing, int pairsAtOnce) {
        for (List<Pairing.Pair> round : pairing.rounds(names.size())) {
            round.stream()
                    .gather(Gatherers.mapConcurrent(pairsAtOnce, this::measureBothWays))
                    .forEach(_ -> {});
        }
        Set<List<String>> repeated = new HashSet<>();
        while (repeatASlowLink(repeated) || tryASuspectWithAnother()) {
            // Each measurement may change what is usual, and who is suspected.
        }
        return links();
    }

    private Pairing.Pair measureBothWays(Pairing.Pair pair) {
        measure(names.get(pair.one()), names.get(pair.other()));
        measure(names.get(pair.other()), names.get(pair.one()));
        return pair;
    }

    /** Of two rates the better stands, since a busy moment only ever slows a link. A failure always stands. */
    private void measure(String from, String to) {
        measured.merge(
                List.of(from, to),
                meter.apply(from, to),
                (first, second) -> second.failed() || second.gbPerSecond() > first.gbPerSecond() ? second : first);
    }

    /** Measures it alone, the one nearest to passing first. */
    private boolean repeatASlowLink(Set<List<String>> repeated) {
        if (repeated.size() >= MAX_REPEATS) {
            return false;
        }
        Diagnosis diagnosis = diagnose();
        Optional<Link> slow = links().stream()
                .filter(link ->
                        !link.failed() && diagnosis.isBad(link) && !repeated.contains(List.of(link.from(), link.to())))
                .max(Comparator.comparingDouble(Link::gbPerSecond));
        slow.ifPresent(link -> {
            repeated.add(List.of(link.from(), link.to()));
            measure(link.from(), link.to());
        });
        return slow.isPresent();
    }

    /** An end of a bad link that has done well with nobody meets a node that has. */
    private boolean tryASuspectWithAnother() {
        Diagnosis diagnosis = diagnose();
        for (Link link : diagnosis.unexplained()) {
            for (String other : names) {
                if (tryPair(
                                link.from(),
                                other,
                                !diagnosis.isProven(link.from(), true) && diagnosis.isProven(other, false))
                        || tryPair(
                                other,
                                link.to(),
                                !diagnosis.isProven(link.to(), false) && diagnosis.isProven(other, true))) {
                    return true;
                }
            }
        }
        return false;
    }

    private boolean tryPair(String from, String to, boolean wouldTell) {
        if (!wouldTell || from.equals(to) || measured.containsKey(List.of(from, to))) {
            return false;
        }
        measure(from, to);
        return true;
    }

    private Diagnosis diagnose() {
        return new Diagnosis(nodes, links(), slowRatio);
    }

    private List<Link> links() {
        return measured.values().stream()
                .sorted(Comparator.comparing(Link::from).thenComparing(Link::to))
                .toList();
    }
}
