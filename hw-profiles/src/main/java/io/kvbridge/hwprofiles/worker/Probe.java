package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Availability;
import io.kvbridge.Gpu;
import io.kvbridge.Settings;
import io.kvbridge.UnavailableException;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Machine;
import io.kvbridge.hwprofiles.report.MachineKind;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Looks at the machine that it runs on. */
public final class Probe {
    private static final Map<String, String> VERSION_FILES = Map.of(
            "bootId", "/proc/sys/kernel/random/boot_id",
            "host", "/proc/sys/kernel/hostname",
            "kernelBuild", "/proc/sys/kernel/version",
            "nvidiaDriver", "/proc/driver/nvidia/version",
            "xeDriver", "/sys/module/xe/srcversion",
            "mlx5Driver", "/sys/module/mlx5_core/srcversion");

    private static final Pattern VIRTUAL_MACHINES =
            Pattern.compile("(?i)qemu|kvm|vmware|xen|virtual|hypervisor|openstack|amazon ec2|compute engine|parallels");

    private Probe() {}

    /** It opens the GPUs and paths that the profile needs, and closes them again. */
    public static Machine of(Profile profile) throws IOException {
        List<Machine.FoundGpu> gpus = new ArrayList<>();
        String problem = "";
        try {
            while (gpus.size() < profile.gpus().count()) {
                try (Gpu gpu = Gpu.open(profile.gpus().kind(), gpus.size())) {
                    gpus.add(new Machine.FoundGpu(
                            gpu.kind() + ":" + gpu.index(), new TreeMap<>(gpu.identity()), gpu.simulated()));
                }
            }
        } catch (UnavailableException e) {
            problem = String.valueOf(e.getMessage());
        }
        return new Machine(environment(), gpus, problem, nics(Path.of("/sys/class/infiniband")), paths(profile));
    }

    private static List<Machine.FoundPath> paths(Profile profile) {
        Map<List<Object>, List<Availability>> tried = new HashMap<>();
        List<Machine.FoundPath> paths = new ArrayList<>();
        for (Suite suite : profile.bridgedSuites()) {
            if (suite.inEngines()) {
                paths.add(EngineCases.probe(suite));
                continue;
            }
            paths.add(tried.computeIfAbsent(List.of(suite.path(), suite.options()), _ -> tryPath(suite)).stream()
                    .filter(found -> found.name().equals(suite.path()))
                    .map(found -> new Machine.FoundPath(
                            suite.name(), suite.path(), found.available(), found.reason(), found.simulated()))
                    .findFirst()
                    .orElse(new Machine.FoundPath(suite.name(), suite.path(), false, "it is not installed", false)));
        }
        return paths;
    }

    static boolean isSimulated(Suite suite) {
        return tryPath(suite).stream().anyMatch(Availability::simulated);
    }

    private static List<Availability> tryPath(Suite suite) {
        return Availability.ofPaths(forSuite(Settings.defaults(), suite));
    }

    /** Adds the suite's path and options. */
    static Settings forSuite(Settings given, Suite suite) {
        Settings settings = given.paths(suite.path());
        for (Map.Entry<String, String> option : suite.options().entrySet()) {
            settings = settings.option(option.getKey(), option.getValue());
        }
        return settings;
    }

    private static Map<String, String> environment() throws IOException {
        Map<String, String> facts = new TreeMap<>();
        facts.put("kernel", System.getProperty("os.name") + " " + System.getProperty("os.version"));
        facts.put("architecture", System.getProperty("os.arch"));
        facts.put("java", System.getProperty("java.vendor") + " " + Runtime.version());
        facts.put("processors", Integer.toString(Runtime.getRuntime().availableProcessors()));
        VERSION_FILES.forEach((name, file) -> firstLine(Path.of(file)).ifPresent(line -> facts.put(name, line)));
        hypervisor(Path.of("/")).ifPresent(found -> facts.put(MachineKind.HYPERVISOR, found ? "yes" : "no"));
        gpuFirmware(Path.of("/proc/driver/nvidia/gpus"))
                .ifPresent(versions -> facts.put(Machine.GPU_FIRMWARE, versions));
        return facts;
    }

    /** An x86 processor says whether it is virtual. Elsewhere, the firmware's name for the machine has to tell. */
    static Optional<Boolean> hypervisor(Path root) {
        return lines(root.resolve("proc/cpuinfo"), "flags\\s*:.*").stream()
                .findFirst()
                .map(flags -> Profile.Gpus.hasWord(flags, "hypervisor"))
                .or(() -> firstLine(root.resolve("sys/class/dmi/id/sys_vendor"))
                        .map(vendor -> vendor + " "
                                + firstLine(root.resolve("sys/class/dmi/id/product_name"))
                                        .orElse(""))
                        .map(name -> VIRTUAL_MACHINES.matcher(name).find() && !name.contains(".metal")));
    }

    static Optional<String> gpuFirmware(Path nvidiaGpus) throws IOException {
        return entries(nvidiaGpus).stream()
                .flatMap(gpu -> lines(gpu.resolve("information"), "(Video BIOS|GPU Firmware):.*").stream())
                .map(line -> line.replaceAll("\\s+", " "))
                .distinct()
                .sorted()
                .reduce((one, other) -> one + ", " + other);
    }

    /** Asks the kernel, so a test double cannot affect the answer. A device that is on no bus is a software one. */
    static List<Machine.FoundNic> nics(Path classFolder) throws IOException {
        List<Machine.FoundNic> nics = new ArrayList<>();
        for (Path device : entries(classFolder)) {
            boolean software = Files.exists(device.resolve("parent")) || !Files.exists(device.resolve("device"));
            Path driver = device.resolve("device/driver");
            nics.add(new Machine.FoundNic(
                    String.valueOf(device.getFileName()),
                    software || !Files.exists(driver)
                            ? firstLine(device.resolve("node_desc")).orElse("unknown")
                            : String.valueOf(driver.toRealPath().getFileName()),
                    firstLine(device.resolve("fw_ver")).orElse("none"),
                    software,
                    entries(device.resolve("ports")).stream()
                            .anyMatch(port ->
                                    firstLine(port.resolve("state")).orElse("").endsWith(": ACTIVE"))));
        }
        return nics;
    }

    private static List<Path> entries(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        }
    }

    private static Optional<String> firstLine(Path file) {
        return lines(file, ".+").stream().findFirst();
    }

    private static List<String> lines(Path file, String form) {
        try (Stream<String> lines = Files.lines(file, StandardCharsets.ISO_8859_1)) {
            return lines.map(String::strip)
                    .filter(Pattern.compile(form).asMatchPredicate())
                    .toList();
        } catch (IOException | UncheckedIOException absentOnThisSystem) {
            return List.of();
        }
    }
}
