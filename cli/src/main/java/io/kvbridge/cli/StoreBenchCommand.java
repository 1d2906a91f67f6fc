package io.kvbridge.cli;

import io.kvbridge.cli.bench.Bench;
import io.kvbridge.cli.bench.BenchJob;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Choice;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Progress;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.memory.Placement;
import io.kvbridge.cli.store.StoreBench;
import io.kvbridge.cli.store.StoreConnection;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "bench",
        description = {
            "Time gets or puts of batches of entries. A get includes its look-up.",
            "Given no nodes, it starts one of its own, with memory for --pool-bytes."
        },
        footer = {
            "  kvbridge store bench --blocks 32 --block-bytes 2MiB",
            "  kvbridge store bench --mode lookup --blocks 256 --block-bytes 4KiB",
            "  kvbridge store bench --memory 256MiB --disk /var/cache/kv --disk-bytes 2GiB"
        })
final class StoreBenchCommand implements Callable<Integer> {
    @Mixin
    private BatchOptions batch = new BatchOptions();

    @Option(
            names = "--mode",
            paramLabel = "MODE",
            converter = Mode.class,
            description = "read (default): look up and get. write: put. lookup: only look up.")
    private String mode = "read";

    @Option(
            names = "--device",
            paramLabel = "KIND",
            converter = PeerOptions.Device.class,
            description = "Where this side's blocks lie: host (default), cuda or level-zero.")
    private String device = Placement.HOST.kind();

    @Option(names = "--gpu-index", paramLabel = "N", description = "Which GPU to use (default: 0).")
    private int gpuIndex;

    @Option(
            names = "--pool-bytes",
            paramLabel = "SIZE",
            converter = ByteSize.class,
            description = "Memory for blocks on this side, and so how much is stored and read in turn (default: 1GiB).")
    private long poolBytes = 1 << 30;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "The time limit for each call (default: 30).")
    private Duration timeout = Duration.ofSeconds(30);

    @Mixin
    private StoreClientOptions client = new StoreClientOptions();

    @Mixin
    private StoreNodeOptions node = new StoreNodeOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws InterruptedException {
        StoreConnection.requireWithinADay("--timeout", timeout);
        Placement placement = new Placement(device, gpuIndex);
        BenchJob job = new BenchJob(
                placement,
                mode.equals("write"),
                batch.blocks,
                batch.blockBytes,
                poolBytes,
                new SecureRandom().nextLong());
        batch.requireInFlightFits(job.batchesPerPass());
        BatchOptions.Result result;
        try (Progress progress = new Progress(output);
                StoreConnection connection = client.connectOrStart(node, job.memoryBytes(), output.verbose())) {
            boolean simulated = connection.local().simulated(placement) || connection.simulated();
            progress.show("filling the store");
            StoreBench bench = new StoreBench(connection, job, mode.equals("lookup"), batch.inFlight, timeout);
            progress.show("warming up");
            Duration warmed = bench.warmUp(batch.warmup);
            progress.show("measuring");
            Bench.Timing timing = bench.measure(batch.time);
            progress.show("comparing the bytes");
            result = batch.result(timing, warmed, bench.wrongBytes(), mode, placement, simulated);
            bench.leaveForEviction();
        }
        return BatchOptions.report(
                output,
                result,
                result.path() + " (" + mode + ", " + device + " memory" + (result.simulated() ? ", simulated)" : ")"));
    }

    static final class Mode extends Choice {
        Mode() {
            super(List.of("read", "write", "lookup"));
        }
    }
}
