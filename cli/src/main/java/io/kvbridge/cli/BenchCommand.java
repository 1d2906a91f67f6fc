package io.kvbridge.cli;

import io.kvbridge.Options;
import io.kvbridge.cli.bench.Bench;
import io.kvbridge.cli.bench.BenchJob;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Progress;
import io.kvbridge.cli.peer.PeerConnection;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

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
    @Mixin
    private BatchOptions batch = new BatchOptions();

    @Mixin
    private PeerOptions peerOptions = new PeerOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        BenchJob job = new BenchJob(
                peerOptions.placement(),
                peerOptions.writes(),
                batch.blocks,
                batch.blockBytes,
                peerOptions.poolBytes(),
                new SecureRandom().nextLong());
        batch.requireInFlightFits(job.batchesPerPass());
        BatchOptions.Result result;
        try (Progress progress = new Progress(output);
                PeerConnection connection = peerOptions.open(job.memoryBytes(), output.verbose())) {
            progress.show("filling the pools");
            Bench bench = new Bench(
                    connection.node(),
                    connection.peer(),
                    job,
                    peerOptions.peerPlacement(),
                    Options.within(peerOptions.timeout()),
                    batch.inFlight);
            progress.show("warming up");
            Duration warmed = bench.warmUp(batch.warmup);
            progress.show("measuring");
            Bench.Timing timing = bench.measure(batch.time);
            progress.show("comparing the pools");
            result = batch.result(
                    timing,
                    warmed,
                    bench.wrongBytes(timing),
                    peerOptions.mode(),
                    peerOptions.placement(),
                    connection.simulated());
        }
        return BatchOptions.report(output, result, peerOptions.describe(result.path(), result.simulated()));
    }
}
