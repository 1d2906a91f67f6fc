package io.kvbridge.cli;

import io.kvbridge.Availability;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.memory.Placement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "doctor",
        description = "List each transport and device: whether it works here, why not, and the fix.",
        footer = {
            "  kvbridge doctor",
            "  kvbridge doctor --require rdma,cuda",
            "  KVBRIDGE_NIXL_LIBRARY=/path/to/libnixl_capi.so kvbridge doctor --json"
        })
final class DoctorCommand implements Callable<Integer> {
    @Option(
            names = "--require",
            paramLabel = "NAME",
            split = ",",
            description = "Exit 3 unless each of these transports, paths or devices is available.")
    private List<String> required = new ArrayList<>();

    @Mixin
    private TuningOptions tuning = new TuningOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        List<Availability> paths = TuningOptions.tryPaths(tuning.settings());
        List<Availability> gpus = Availability.ofGpus();
        Result result = new Result(
                BridgeOptions.TRANSPORTS.stream()
                        .map(name -> Finding.ofTransport(name, paths))
                        .toList(),
                Placement.KINDS.stream().map(kind -> device(kind, gpus)).toList(),
                paths.stream().map(Finding::of).toList());
        List<String> missing = required.stream()
                .map(name -> find(name, result))
                .filter(finding -> !finding.available())
                .map(finding -> finding.name() + ": " + finding.reason())
                .toList();
        Table table = new Table().row("TRANSPORT", "USABLE", "WHY");
        for (Finding transport : result.transports) {
            List<Finding> variants = result.paths.stream()
                    .filter(path -> path.name().startsWith(transport.name() + "/"))
                    .toList();
            table.row(transport.name(), usable(transport), variants.isEmpty() ? transport.reason() : "");
            variants.forEach(path -> table.row(path.name(), usable(path), path.reason()));
        }
        table.row().row("DEVICE", "USABLE", "WHY");
        result.devices.forEach(device -> table.row(device.name(), usable(device), device.reason()));
        output.print(result, table);
        return missing.isEmpty() ? 0 : output.endWith(Failure.unavailable(String.join("; ", missing)));
    }

    private static Finding find(String name, Result result) {
        List<Finding> all = Stream.of(result.transports, result.devices, result.paths)
                .flatMap(List::stream)
                .toList();
        return all.stream()
                .filter(finding -> finding.name().equalsIgnoreCase(name.strip()))
                .findFirst()
                .orElseThrow(() -> Failure.usage("--require: '" + name + "' is not one of "
                        + all.stream().map(Finding::name).distinct().collect(Collectors.joining(", "))));
    }

    private static Finding device(String kind, List<Availability> gpus) {
        return kind.equals(Placement.HOST.kind())
                ? new Finding(kind, true, ByteSize.show(LocalBridge.hostBytes()) + " of memory", false)
                : Finding.of(kind, gpus, "this build lacks the kvbridge-gpu module");
    }

    private static String usable(Finding finding) {
        return !finding.available() ? "no" : finding.simulated() ? "simulated" : "yes";
    }

    /** The JSON fields, whose names scripts depend on. */
    record Result(List<Finding> transports, List<Finding> devices, List<Finding> paths) {}
}
