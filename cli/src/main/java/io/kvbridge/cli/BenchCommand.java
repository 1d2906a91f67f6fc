package io.kvbridge.cli;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.cli.bench.Bench;
import io.kvbridge.cli.bench.BenchJob;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Progress;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.peer.PeerConnection;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "bench",
        description = {
            "Time batches of scattered blocks between two processes.",
            "Each batch is one copy between shuffled blocks of two pools, timed until its memory is safe to reuse."
        },
        footer = {
            "  kvbridge bench --transport tcp --blocks 2048 --block-bytes 32KiB",
            "  kvbridge bench --blocks 1 --block-bytes 4KiB --in-flight 256 --json",
            "  kvbridge bench --transport rdma --device cuda --peer prefill-0:7400"
        })
final class BenchCommand implements Callable<Integer> {
    private static final int MAX_IN_FLIGHT = 65_536;

    @Option(names = "--blocks", paramLabel = "N", description = "Blocks in a batch (default: 2048).")
    private int blocks = 2048;

    @Option(
            names = "--block-bytes",
            paramLabel = "SIZE",
            converter = ByteSize.class,
            description = "Bytes in a block (default: 32KiB).")
    private long blockBytes = 32 << 10;

    @Option(
            names = "--seconds",
            paramLabel = "S",
            converter = Seconds.class,
            description = "How long to measure (default: 3).")
    private Duration time = Duration.ofSeconds(3);

    @Option(
            names = "--warmup-seconds",
            paramLabel = "S",
            converter = Seconds.class,
            description = "How long to warm up (default: until both JITs are quiet, 1 to 15 seconds).")
    private @Nullable Duration warmup;

    @Option(names = "--in-flight", paramLabel = "N", description = "Batches in flight at once (default: 1).")
    private int inFlight = 1;

    @Mixin
    private PeerOptions peerOptions = new PeerOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        BenchJob job = new BenchJob(
                peerOptions.placement(),
                peerOptions.writes(),
                blocks,
                blockBytes,
                peerOptions.poolBytes(),
                new SecureRandom().nextLong());
        Failure.require(
                inFlight >= 1 && inFlight <= MAX_IN_FLIGHT,
                "--in-flight must be from 1 to " + MAX_IN_FLIGHT + ", not " + inFlight);
        Failure.require(
                inFlight <= job.batchesPerPass(),
                "--in-flight " + inFlight + " would overlap: the pool has room for " + job.batchesPerPass()
                        + " batches; raise --pool-bytes");
        Result result;
        try (Progress progress = new Progress(output);
                PeerConnection connection = peerOptions.open(job.memoryBytes(), output.verbose())) {
            progress.show("filling the pools");
            Bench bench = new Bench(
                    connection.node(),
                    connection.peer(),
                    job,
                    peerOptions.peerPlacement(),
                    Options.within(peerOptions.timeout()),
                    inFlight);
            progress.show("warming up");
            Duration warmed = bench.warmUp(warmup);
            progress.show("measuring");
            Bench.Timing timing = bench.measure(time);
            progress.show("comparing the pools");
            result = result(timing, warmed, bench.wrongBytes(timing), connection.simulated());
        }
        output.print(result, table(result));
        return result.verified
                ? 0
                : output.endWith(Failure.failed(result.corruptBytes + " bytes of the destination are wrong"));
    }

    private Result result(Bench.Timing timing, Duration warmed, long wrongBytes, boolean simulated) {
        double batchBytes = (double) blocks * blockBytes;
        // Bridge.allocate asks for huge pages under these conditions. The kernel may still refuse.
        boolean hugePages = peerOptions.placement().onHost()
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
                peerOptions.mode(),
                peerOptions.placement().kind(),
                warmed.toMillis() / 1e3,
                hugePages,
                simulated);
    }

    private Table table(Result r) {
        return new Table()
                .row("path", peerOptions.describe(r.path, r.simulated))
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
