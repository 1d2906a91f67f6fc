package io.kvbridge.cli;

import io.kvbridge.Bridge;
import io.kvbridge.cli.bench.Bench;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.memory.Placement;
import java.time.Duration;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that {@code bench} and {@code store bench} share, and their result. */
final class BatchOptions {
    private static final int MAX_IN_FLIGHT = 65_536;

    @Option(names = "--blocks", paramLabel = "N", description = "Blocks in a batch (default: 2048).")
    int blocks = 2048;

    @Option(
            names = "--block-bytes",
            paramLabel = "SIZE",
            converter = ByteSize.class,
            description = "Bytes in a block (default: 32KiB).")
    long blockBytes = 32 << 10;

    @Option(
            names = "--seconds",
            paramLabel = "S",
            converter = Seconds.class,
            description = "How long to measure (default: 3).")
    Duration time = Duration.ofSeconds(3);

    @Option(
            names = "--warmup-seconds",
            paramLabel = "S",
            converter = Seconds.class,
            description = "How long to warm up (default: until both JITs are quiet, 1 to 15 seconds).")
    @Nullable
    Duration warmup;

    @Option(names = "--in-flight", paramLabel = "N", description = "Batches in flight at once (default: 1).")
    int inFlight = 1;

    void requireInFlightFits(long batchesInPool) {
        Failure.require(
                inFlight >= 1 && inFlight <= MAX_IN_FLIGHT,
                "--in-flight must be from 1 to " + MAX_IN_FLIGHT + ", not " + inFlight);
        Failure.require(
                inFlight <= batchesInPool,
                "--in-flight " + inFlight + " would overlap: the pool has room for " + batchesInPool
                        + " batches; raise --pool-bytes");
    }

    Result result(
            Bench.Timing timing,
            Duration warmed,
            long wrongBytes,
            String mode,
            Placement placement,
            boolean simulated) {
        double batchBytes = (double) blocks * blockBytes;
        // Bridge.allocate asks for huge pages under these conditions. The kernel may still refuse.
        boolean hugePages = placement.onHost()
                && Bridge.class.getModule().isNativeAccessEnabled()
                && "Linux".equals(System.getProperty("os.name"));
        return new Result(
                timing.path(),
                batchBytes / timing.medianNanos(),
                timing.medianNanos() / 1e3,
                timing.p99Nanos() / 1e3,
                timing.batches() * 1e9 / timing.elapsedNanos(),
                wrongBytes == 0,
                wrongBytes,
                batchBytes * timing.batches() / timing.elapsedNanos(),
                timing.batches(),
                blocks,
                blockBytes,
                inFlight,
                mode,
                placement.kind(),
                warmed.toMillis() / 1e3,
                hugePages,
                simulated);
    }

    /** Prints a result, and returns the exit code. */
    static int report(Output output, Result result, String path) {
        output.print(result, table(result, path));
        return result.verified
                ? 0
                : output.endWith(Failure.failed(result.corruptBytes + " bytes of the destination are wrong"));
    }

    private static Table table(Result r, String path) {
        return new Table()
                .row("path", path)
                .row("batch", r.blocks + " x " + ByteSize.show(r.blockBytes) + ", " + r.inFlight + " in flight")
                .row(
                        "rate",
                        String.format(
                                Locale.ROOT,
                                "%.2f GB/s for the median batch, %.2f GB/s sustained",
                                r.gbPerSecond,
                                r.sustainedGbPerSecond))
                .row(
                        "latency",
                        String.format(Locale.ROOT, "%,.1f us median, %,.1f us p99", r.medianMicros, r.p99Micros))
                .row(
                        "batches",
                        String.format(
                                Locale.ROOT,
                                "%,.0f a second, after %.1f s of warm-up",
                                r.batchesPerSecond,
                                r.warmupSeconds))
                .row("huge pages", r.hugePages ? "asked for" : "not asked for")
                .row("verified", r.verified ? "yes, the destination holds the source's bytes" : "NO");
    }

    /** The JSON fields, whose names scripts depend on. */
    record Result(
            String path,
            double gbPerSecond,
            double medianMicros,
            double p99Micros,
            double batchesPerSecond,
            boolean verified,
            long corruptBytes,
            double sustainedGbPerSecond,
            long batches,
            int blocks,
            long blockBytes,
            int inFlight,
            String mode,
            String device,
            double warmupSeconds,
            boolean hugePages,
            boolean simulated) {}
}
