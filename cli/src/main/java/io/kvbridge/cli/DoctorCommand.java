package io.kvbridge.cli;

import io.kvbridge.Availability;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.memory.Node;
import io.kvbridge.cli.memory.Placement;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "doctor",
        description = "List each transport and device: whether it works here, why not, and the fix.",
        footer = {"  kvbridge doctor", "  KVBRIDGE_NIXL_LIBRARY=/path/to/libnixl_capi.so kvbridge doctor --json"})
final class DoctorCommand implements Callable<Integer> {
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
        return 0;
    }

    private static Finding device(String kind, List<Availability> gpus) {
        return kind.equals(Placement.HOST.kind())
                ? new Finding(kind, true, ByteSize.show(Node.hostBytes()) + " of memory", false)
                : Finding.of(kind, gpus, "this build lacks the kvbridge-gpu module");
    }

    private static String usable(Finding finding) {
        return !finding.available() ? "no" : finding.simulated() ? "simulated" : "yes";
    }

    /** The JSON fields, whose names scripts depend on. */
    record Result(List<Finding> transports, List<Finding> devices, List<Finding> paths) {}
}
