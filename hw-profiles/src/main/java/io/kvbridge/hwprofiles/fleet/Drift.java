package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.report.Machine;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One driver, firmware or runtime of which the nodes have different versions.
 *
 * @param versions the commonest first
 */
public record Drift(String what, List<Version> versions) {
    private static final String ABSENT = "none";
    private static final List<String> SOFTWARE = List.of("kernel", "java", "nvidiaDriver", "xeDriver", "mlx5Driver");

    public record Version(String version, List<String> nodes) {}

    static List<Drift> among(Map<String, Machine> machines) {
        Map<String, Map<String, String>> facts = new LinkedHashMap<>();
        machines.forEach((node, machine) -> facts.put(node, versionsOf(machine)));
        Set<String> subjects = new TreeSet<>();
        facts.values().forEach(own -> subjects.addAll(own.keySet()));
        List<Drift> drifts = new ArrayList<>();
        for (String what : subjects) {
            Map<String, List<String>> nodes = new TreeMap<>();
            facts.forEach((node, own) -> nodes.computeIfAbsent(own.getOrDefault(what, ABSENT), _ -> new ArrayList<>())
                    .add(node));
            if (nodes.size() > 1) {
                drifts.add(new Drift(
                        what,
                        nodes.entrySet().stream()
                                .map(entry -> new Version(entry.getKey(), entry.getValue()))
                                .sorted(Comparator.comparingInt(
                                        version -> -version.nodes().size()))
                                .toList()));
            }
        }
        return drifts;
    }

    /** A node whose devices differ among themselves has all their versions. */
    private static Map<String, String> versionsOf(Machine machine) {
        Map<String, Set<String>> found = new HashMap<>();
        BiConsumer<String, @Nullable String> note = (what, version) -> {
            if (version != null) {
                found.computeIfAbsent(what, _ -> new TreeSet<>()).add(version);
            }
        };
        SOFTWARE.forEach(what -> note.accept(what, machine.environment().get(what)));
        for (Machine.FoundGpu gpu : machine.gpus()) {
            note.accept("GPU model", gpu.name());
            note.accept("GPU driver", gpu.identity().get("driverVersion"));
        }
        note.accept("GPU firmware", machine.environment().get(Machine.GPU_FIRMWARE));
        machine.rdma().stream()
                .filter(nic -> !nic.software())
                .forEach(nic -> note.accept(nic.driver() + " firmware", nic.firmware()));
        Map<String, String> versions = new HashMap<>();
        found.forEach((what, all) -> versions.put(what, String.join(" and ", all)));
        return versions;
    }
}
