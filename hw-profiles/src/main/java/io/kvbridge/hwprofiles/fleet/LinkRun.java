package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.report.MachineKind;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The stored result of one run across a fleet.
 *
 * @param batch what each read moved, for people
 */
public record LinkRun(
        int version,
        String profile,
        String suite,
        String batch,
        String pattern,
        String commit,
        boolean dirty,
        boolean simulated,
        String startedAt,
        double seconds,
        List<Node> nodes,
        List<Link> links) {

    public static final int VERSION = 1;
    public static final String JSON = "links.json";
    public static final String HTML = "links.html";
    private static final int LIMIT_MIB = 64;

    /**
     * One host.
     *
     * @param problem why it could not take part; empty if it did
     */
    public record Node(String name, MachineKind kind, String problem) {}

    /**
     * One direction between two nodes: {@code to} read from {@code from}.
     *
     * @param gbPerSecond of the median batch
     * @param problem empty if every byte arrived, on the profile's path
     */
    public record Link(String from, String to, double gbPerSecond, String path, String problem) {
        boolean failed() {
            return !problem.isEmpty();
        }
    }

    public static LinkRun read(Path file) {
        LinkRun run = Json.stored(Json.read(file, LIMIT_MIB), file, VERSION, LinkRun.class, "a run across a fleet");
        Set<String> names = run.nodes.stream().map(Node::name).collect(Collectors.toSet());
        if (names.size() > Host.LIMIT
                || !run.links.stream().allMatch(link -> names.contains(link.from) && names.contains(link.to))) {
            throw new BadInputException(file + " is not a run across a fleet: its links and its nodes do not fit");
        }
        return run;
    }

    public Map<MachineKind, Long> kinds() {
        return nodes.stream()
                .filter(node -> node.problem.isEmpty())
                .collect(Collectors.groupingBy(Node::kind, TreeMap::new, Collectors.counting()));
    }
}
