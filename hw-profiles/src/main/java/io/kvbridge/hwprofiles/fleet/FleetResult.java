package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.report.MachineKind;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The verdict on a fleet. It is also the JSON of {@code check-fleet}, whose names scripts depend on.
 *
 * @param objections one for each node or link that is at fault
 * @param kinds how many nodes with a report are of each kind
 * @param notes what a reader should know, but that does not change the verdict
 */
public record FleetResult(
        int version,
        boolean accepted,
        String profile,
        String commit,
        String checkedAt,
        List<Node> nodes,
        List<String> missing,
        List<String> objections,
        Map<MachineKind, Long> kinds,
        List<Drift> drift,
        List<Spread> speeds,
        List<String> notes) {

    public static final int VERSION = 1;
    public static final String JSON = "fleet.json";
    public static final String HTML = "fleet.html";

    /** A node with several faults is in the state that comes first here. */
    public enum State {
        MISSING,
        COPIED,
        FAILED,
        NOT_RUN_HARDWARE,
        STALE,
        SLOW,
        DRIFTED,
        PASS
    }

    /**
     * One node.
     *
     * @param report the file that counts, relative to the fleet's folder; empty if there is none
     */
    public record Node(
            String host, State status, MachineKind kind, String startedAt, String report, List<String> objections) {}

    /** For instance "6 PASS, 1 MISSING". */
    public String summary() {
        return nodes.stream()
                .collect(Collectors.groupingBy(
                        Node::status, () -> new TreeMap<State, Long>(Comparator.reverseOrder()), Collectors.counting()))
                .entrySet()
                .stream()
                .map(entry -> entry.getValue() + " " + entry.getKey())
                .collect(Collectors.joining(", "));
    }

    /** Says of each kind how many there are, even if none. */
    public static String describe(Map<MachineKind, Long> kinds) {
        return Stream.of(MachineKind.values())
                .filter(kind -> kind != MachineKind.UNKNOWN || kinds.containsKey(kind))
                .map(kind -> kinds.getOrDefault(kind, 0L) + " " + kind)
                .collect(Collectors.joining(", "));
    }
}
