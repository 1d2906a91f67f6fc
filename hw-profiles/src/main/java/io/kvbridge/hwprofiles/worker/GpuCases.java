package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Gpu;
import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.gpu.qualify.DeviceChecks;
import io.kvbridge.gpu.qualify.GpuBenchmarks;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The checks and benchmarks that need the driver's own calls. */
final class GpuCases implements CaseRunner {
    static final String BASELINE = "gpu-copy";
    static final String PREFIX = "device.";

    private static final String ACROSS = PREFIX + "across-devices";
    /** The benchmarks spread their runs over 64 planes, and shuffle at least two in each. */
    private static final int FEWEST_BLOCKS = 128;

    private final Job job;
    private final Suite suite;
    private final MemoryLocation from;
    private final MemoryLocation to;

    GpuCases(Job job) {
        this.job = job;
        suite = job.ownSuite();
        from = MemoryLocation.of(suite.sources().getFirst());
        to = MemoryLocation.of(suite.destinations().getFirst());
    }

    static boolean isCheck(String name) {
        return name.startsWith(PREFIX) && DeviceChecks.names().contains(name.substring(PREFIX.length()));
    }

    static Optional<String> refuseCheck(Suite suite, String name) {
        MemoryLocation from = MemoryLocation.of(suite.sources().getFirst());
        MemoryLocation to = new MemoryLocation(from.kind(), from.index() + (name.equals(ACROSS) ? 1 : 0));
        return Cases.unless(
                suite.inOneProcess()
                        && !from.onHost()
                        && to.equals(MemoryLocation.of(suite.destinations().getFirst())),
                "needs the path '" + Suite.DEVICE + "', a GPU as its source, and "
                        + (name.equals(ACROSS) ? "the next" : "the same") + " GPU as its destination");
    }

    static Optional<String> refuseBenchmark(Suite suite, Suite.Floor floor) {
        MemoryLocation from = MemoryLocation.of(suite.sources().getFirst());
        MemoryLocation to = MemoryLocation.of(suite.destinations().getFirst());
        boolean staging = suite.inOneProcess() && from.onHost() != to.onHost();
        boolean ipc = suite.path().equals(ipcPath(from)) && from.equals(to);
        return Cases.unless(
                        (staging || ipc) && !suite.usesPeer() && suite.options().isEmpty(),
                        "needs the path '" + Suite.DEVICE
                                + "' between a GPU and the host, or IPC within one GPU, and no options")
                .or(() -> Cases.unless(
                        floor.blocks() % FEWEST_BLOCKS == 0, "needs a multiple of " + FEWEST_BLOCKS + " blocks"));
    }

    @Override
    public Event.Finished run(String name) throws IOException {
        MemoryLocation gpu = from.onHost() ? to : from;
        // Open throughout, so that the check does not pay for making the driver's context again.
        try (Gpu opened = Gpu.open(gpu.kind(), gpu.index())) {
            Evidence seen = Evidence.of(
                    List.of(suite.inOneProcess() ? Suite.DEVICE : ipcPath(gpu)),
                    suite.sources(),
                    suite.destinations(),
                    opened.simulated());
            if (isCheck(name)) {
                Optional<String> skipped = DeviceChecks.run(gpu.kind(), gpu.index(), name.substring(PREFIX.length()));
                return new Event.Finished(
                        name, skipped.isPresent() ? Ending.SKIPPED : Ending.CHECKS_PASSED, skipped.orElse(""), seen);
            }
            GpuBenchmarks.Result result = measure(gpu, suite.floorOf(name).orElseThrow(), opened.simulated());
            seen = seen.withSpeed(result.gbPerSecond(), result.plainGbPerSecond(), result.ratio());
            return new Event.Finished(name, Ending.CHECKS_PASSED, seen.speedAgainst(BASELINE), seen);
        }
    }

    private GpuBenchmarks.Result measure(MemoryLocation gpu, Suite.Floor floor, boolean simulated) throws IOException {
        // A test double's memory is the host's, and its speed means nothing.
        long bytes = floor.blockBytes() * (job.rehearsal() && simulated ? FEWEST_BLOCKS : floor.blocks());
        // The IPC benchmark fails unless every copy uses this path.
        return suite.inOneProcess()
                ? GpuBenchmarks.staging(gpu.kind(), gpu.index(), to.onHost(), floor.blockBytes(), bytes)
                : GpuBenchmarks.ipc(
                        gpu.kind(),
                        gpu.index(),
                        floor.blockBytes(),
                        bytes,
                        main -> JvmCommand.of(main).builder());
    }

    private static String ipcPath(MemoryLocation gpu) {
        return "local/" + gpu.kind() + "-ipc";
    }
}
