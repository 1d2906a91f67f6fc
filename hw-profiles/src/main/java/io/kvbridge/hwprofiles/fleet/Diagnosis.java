package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.fleet.LinkRun.Link;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Tells a bad node from a bad link. A node is to blame if it is slow or fails with at least two others, and with
 * more than half of those that it met. Sending and receiving are judged apart, since a port can be bad one way.
 */
public final class Diagnosis {
    /** With fewer nodes, one bad node has half of all links, and the median would be its rate. */
    private static final int FEWEST_NODES_FOR_A_MEDIAN = 5;

    /**
     * What is wrong with a node.
     *
     * @param onlySlow true if none of its links failed
     */
    public record Fault(String why, boolean onlySlow) {}

    private record Port(String node, boolean sends) {
        static Stream<Port> of(Link link) {
            return Stream.of(new Port(link.from(), true), new Port(link.to(), false));
        }
    }

    private final double usual;
    private final double slowBelow;
    private final Map<String, Fault> badNodes = new LinkedHashMap<>();
    private final Map<Port, List<Link>> byPort = new LinkedHashMap<>();
    private final Set<Link> blamedOnNodes = new HashSet<>();
    private final List<Link> unexplained;

    public Diagnosis(List<LinkRun.Node> nodes, List<Link> links, double slowRatio) {
        List<Double> rates = links.stream()
                .filter(link -> !link.failed())
                .map(Link::gbPerSecond)
                .toList();
        boolean few = nodes.stream().filter(node -> node.problem().isEmpty()).count() < FEWEST_NODES_FOR_A_MEDIAN;
        usual = few ? rates.stream().max(Double::compare).orElse(0.0) : Spread.median(rates.stream());
        slowBelow = slowRatio * usual;
        nodes.stream()
                .filter(node -> !node.problem().isEmpty())
                .forEach(node -> badNodes.put(node.name(), new Fault(node.problem(), false)));
        links.forEach(link -> Port.of(link)
                .forEach(port ->
                        byPort.computeIfAbsent(port, _ -> new ArrayList<>()).add(link)));
        // The worst come first, so that the links of a bad node do not count against its partners.
        byPort.entrySet().stream()
                .sorted(Comparator.comparingDouble(entry ->
                        -(double) entry.getValue().stream().filter(this::isBad).count()
                                / entry.getValue().size()))
                .forEach(entry -> judge(entry.getKey(), entry.getValue()));
        unexplained = links.stream()
                .filter(link -> isBad(link) && !blamedOnNodes.contains(link))
                .toList();
    }

    private void judge(Port port, List<Link> links) {
        List<Link> own =
                links.stream().filter(link -> !blamedOnNodes.contains(link)).toList();
        List<Link> bad = own.stream().filter(this::isBad).toList();
        if (bad.size() < 2 || 2 * bad.size() <= own.size()) {
            return;
        }
        blamedOnNodes.addAll(bad);
        String why = "the node is at fault, " + (port.sends() ? "sending to " : "receiving from ") + bad.size() + " of "
                + own.size() + " others: " + symptom(bad);
        badNodes.merge(
                port.node(),
                new Fault(why, bad.stream().noneMatch(Link::failed)),
                (one, other) -> new Fault(one.why() + "; " + other.why(), one.onlySlow() && other.onlySlow()));
    }

    private String symptom(List<Link> bad) {
        return bad.stream()
                .filter(Link::failed)
                .map(Link::problem)
                .findFirst()
                .orElseGet(() -> Spread.show(Spread.median(bad.stream().map(Link::gbPerSecond))) + " GB/s, where "
                        + Spread.show(usual) + " is usual");
    }

    /** The rate of a sound link, in GB/s. */
    public double usual() {
        return usual;
    }

    boolean isBad(Link link) {
        return link.failed() || link.gbPerSecond() < slowBelow;
    }

    /** The bad links that no node is to blame for. */
    List<Link> unexplained() {
        return unexplained;
    }

    /** Whether the node has been seen to send, or else to receive, at a sound rate. */
    boolean isProven(String node, boolean sends) {
        return byPort.getOrDefault(new Port(node, sends), List.of()).stream().anyMatch(link -> !isBad(link));
    }

    public Map<String, Fault> badNodes() {
        return badNodes;
    }

    /** One sentence for each pair of nodes whose link is bad, in one direction or in both. */
    public List<String> badLinks() {
        Map<Set<String>, List<Link>> byPair = unexplained.stream()
                .collect(Collectors.groupingBy(
                        link -> Set.copyOf(List.of(link.from(), link.to())), LinkedHashMap::new, Collectors.toList()));
        return byPair.values().stream().map(this::describe).toList();
    }

    private String describe(List<Link> directions) {
        Link link = directions.getFirst();
        String name = directions.size() == 1
                ? "the link from " + link.from() + " to " + link.to()
                : "the link between " + link.from() + " and " + link.to();
        boolean endsAreSound =
                directions.stream().allMatch(one -> isProven(one.from(), true) && isProven(one.to(), false));
        return name + ": " + symptom(directions)
                + (endsAreSound
                        ? "; both nodes do well with others"
                        : "; too few other links work to tell whether a node is at fault");
    }

    /** Everything that is wrong, one sentence for each node or link. */
    public List<String> objections() {
        return Stream.concat(
                        badNodes.entrySet().stream()
                                .map(entry ->
                                        entry.getKey() + ": " + entry.getValue().why()),
                        badLinks().stream())
                .toList();
    }
}
