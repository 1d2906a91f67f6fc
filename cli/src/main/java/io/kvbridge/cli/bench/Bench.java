package io.kvbridge.cli.bench;

import io.kvbridge.Options;
import io.kvbridge.cli.console.Latencies;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.memory.Placement;
import io.kvbridge.cli.peer.Peer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The client's side of {@code bench}: warm up, time the batches, then compare the destination with the source. */
public final class Bench {
    private static final long ROUND_NANOS = 250_000_000;
    private static final long SHORTEST_WARMUP_NANOS = 1_000_000_000L;
    private static final long LONGEST_WARMUP_NANOS = 15_000_000_000L;
    private static final long QUIET_COMPILE_MILLIS = 30;
    private static final int QUIET_ROUNDS = 3;

    private final Peer peer;
    private final BenchJob job;
    private final BenchPool pool;
    private final Batches batches;

    /** Sets up both sides at once. */
    public Bench(LocalBridge node, Peer peer, BenchJob job, Placement peerPlacement, Options perCopy, int inFlight) {
        this.peer = peer;
        this.job = job;
        Peer.PendingReply<Boolean> started = peer.start(BenchJob.KIND, job.on(peerPlacement));
        pool = new BenchPool(node, job, job.writes());
        started.await();
        batches = new Batches(node.bridge(), peer, job, pool.view(), perCopy, inFlight);
    }

    /** Runs batches for the time given, or else until the JITs of both processes have gone quiet. */
    public Duration warmUp(@Nullable Duration fixed) {
        long start = System.nanoTime();
        if (fixed != null) {
            batches.run(fixed.toNanos());
        } else {
            long compiled = compileMillis();
            int quietRounds = 0;
            while (System.nanoTime() - start
                    < (quietRounds < QUIET_ROUNDS ? LONGEST_WARMUP_NANOS : SHORTEST_WARMUP_NANOS)) {
                // Open and finish a transfer in each round, so that the JIT compiles that code before the timed run.
                batches.run(ROUND_NANOS);
                batches.finish();
                long before = compiled;
                compiled = compileMillis();
                quietRounds = compiled - before < QUIET_COMPILE_MILLIS ? quietRounds + 1 : 0;
            }
        }
        batches.finish();
        return Duration.ofNanos(System.nanoTime() - start);
    }

    public Timing measure(Duration time) {
        if (job.writes()) {
            peer.call(BenchService.WIPE, true, Boolean.class);
        } else {
            pool.wipe();
        }
        batches.restart();
        long start = System.nanoTime();
        batches.run(time.toNanos());
        long elapsedNanos = System.nanoTime() - start;
        batches.finish();
        Latencies times = batches.latencies();
        return new Timing(batches.path(), times.count(), elapsedNanos, times.nanosAt(0.5), times.nanosAt(0.99));
    }

    /** Counts the destination's bytes that are not the source's. */
    public long wrongBytes(Timing timing) {
        return job.writes()
                ? peer.call(BenchService.WRONG_BYTES, timing.batches(), Long.class)
                : pool.wrongBytes(timing.batches());
    }

    private long compileMillis() {
        return BenchService.compileMillis() + peer.call(BenchService.COMPILE_MILLIS, true, Long.class);
    }

    /** What the timed part measured. */
    public record Timing(String path, long batches, long elapsedNanos, long medianNanos, long p99Nanos) {}
}
