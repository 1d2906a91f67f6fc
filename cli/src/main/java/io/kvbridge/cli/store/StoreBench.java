package io.kvbridge.cli.store;

import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.View;
import io.kvbridge.cli.bench.Bench;
import io.kvbridge.cli.bench.BenchJob;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Latencies;
import io.kvbridge.cli.memory.BlockPattern;
import io.kvbridge.cli.memory.PoolBytes;
import io.kvbridge.cli.memory.Shuffle;
import io.kvbridge.store.Keys;
import io.kvbridge.store.Namespace;
import io.kvbridge.store.Prefix;
import io.kvbridge.store.StoreClient;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * {@code store bench}. The pool is cut into batches of shuffled blocks, as for {@code bench}, and each batch is
 * one prompt. Each batch in flight has a thread of its own.
 */
public final class StoreBench {
    private static final Duration ROUND = Duration.ofMillis(500);
    private static final Duration LONGEST_WARMUP = Duration.ofSeconds(15);
    private static final long QUIET_COMPILE_MILLIS = 30;
    private static final int QUIET_ROUNDS = 3;

    private final StoreClient store;
    private final BenchJob job;
    private final boolean onlyLookUp;
    private final Duration timeout;
    private final Namespace namespace;
    private final PoolBytes bytes;
    private final Lease lease;
    private final int[] order;
    private final Latencies latencies = new Latencies();
    private final AtomicLong prompts = new AtomicLong();

    /** By batch: the keys that its blocks were last put under. */
    private final Keys[] keys;

    /** By thread: the batch that it took last, and takes next. */
    private final int[] last;

    private final int[] next;
    private final BitSet timed = new BitSet();
    private volatile String path = "none";

    public StoreBench(StoreConnection connection, BenchJob job, boolean onlyLookUp, int inFlight, Duration timeout) {
        this.job = job;
        this.onlyLookUp = onlyLookUp;
        this.timeout = timeout;
        store = connection.store();
        namespace = StoreConnection.namespace("kvbridge store bench", 1, job.blockBytes())
                .epoch(Long.toString(job.seed()));
        Pool pool = connection.local().allocate(job.placement(), 1, job.blockBytes(), job.slots());
        bytes = new PoolBytes(pool);
        order = Shuffle.of(job.slots(), 2);
        lease = pool.claim(order);
        keys = new Keys[job.batchesPerPass()];
        next = IntStream.range(0, inFlight).toArray();
        last = next.clone();
        connection.greet(timeout);
        fill(true);
        for (int batch = 0; batch < keys.length; batch++) {
            put(batch);
        }
    }

    private void fill(boolean patterned) {
        bytes.visit(PoolBytes.Access.OVERWRITE, 0, (slot, block) -> {
            (patterned ? content(slot) : BlockPattern.MARKER).write(block);
            return 0;
        });
    }

    private BlockPattern content(int slot) {
        return BlockPattern.pattern(job.seed(), 0, slot);
    }

    private View view(int batch) {
        return lease.view().blockRange(batch * job.blocks(), (batch + 1) * job.blocks());
    }

    /** Puts a batch under new keys, and returns the time of the call. */
    private long put(int batch) {
        long first = prompts.getAndIncrement() * job.blocks();
        keys[batch] = StoreConnection.keys(namespace, LongStream.range(first, first + job.blocks()));
        long start = System.nanoTime();
        path = succeeded("a put", store.put(keys[batch], view(batch), timeout)).path();
        return System.nanoTime() - start;
    }

    private long get(int batch, boolean read) {
        long start = System.nanoTime();
        try (Prefix prefix = store.lookup(keys[batch], timeout)) {
            succeeded("a look-up", prefix);
            if (prefix.length() < job.blocks()) {
                throw Failure.failed("the store does not keep " + ByteSize.show(job.memoryBytes())
                        + " of entries; give it more room, or lower --pool-bytes");
            }
            path = read
                    ? succeeded("a get", store.get(keys[batch], view(batch), timeout))
                            .path()
                    : "none";
        }
        return System.nanoTime() - start;
    }

    private static Outcome succeeded(String what, Operation call) {
        Outcome outcome = call.await();
        if (!outcome.succeeded()) {
            throw Failure.failed(what + " failed", outcome);
        }
        return outcome;
    }

    private void run(Duration time) throws InterruptedException {
        long deadline = System.nanoTime() + time.toNanos();
        try (ExecutorService threads =
                Executors.newThreadPerTaskExecutor(Thread.ofPlatform().factory())) {
            for (Future<?> thread : IntStream.range(0, next.length)
                    .mapToObj(number -> threads.submit(() -> runUntil(deadline, number)))
                    .toList()) {
                thread.get();
            }
        } catch (ExecutionException e) {
            throw Failure.of(Objects.requireNonNull(e.getCause()));
        }
    }

    private void runUntil(long deadlineNanos, int thread) {
        do {
            int batch = next[thread];
            long nanos = job.writes() ? put(batch) : get(batch, !onlyLookUp);
            last[thread] = batch;
            next[thread] = batch + next.length < keys.length ? batch + next.length : thread;
            synchronized (latencies) {
                latencies.add(nanos);
                timed.set(batch);
            }
        } while (System.nanoTime() - deadlineNanos < 0);
    }

    /** Runs batches for the time given, or else until this process's JIT has gone quiet. */
    public Duration warmUp(@Nullable Duration fixed) throws InterruptedException {
        long start = System.nanoTime();
        if (fixed != null) {
            run(fixed);
        }
        for (int quietRounds = 0;
                fixed == null && quietRounds < QUIET_ROUNDS && System.nanoTime() - start < LONGEST_WARMUP.toNanos(); ) {
            long before = ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
            run(ROUND);
            quietRounds =
                    ManagementFactory.getCompilationMXBean().getTotalCompilationTime() - before < QUIET_COMPILE_MILLIS
                            ? quietRounds + 1
                            : 0;
        }
        return Duration.ofNanos(System.nanoTime() - start);
    }

    public Bench.Timing measure(Duration time) throws InterruptedException {
        fill(job.writes());
        latencies.clear();
        timed.clear();
        long start = System.nanoTime();
        run(time);
        return new Bench.Timing(
                path, latencies.count(), System.nanoTime() - start, latencies.nanosAt(0.5), latencies.nanosAt(0.99));
    }

    /**
     * Checks all that the timed gets brought. After puts or look-ups, it reads back the batch that one thread took
     * last.
     */
    public long wrongBytes() {
        if (job.writes() || onlyLookUp) {
            fill(false);
            timed.clear();
            timed.set(last[0]);
            get(last[0], true);
        }
        BitSet filled = new BitSet();
        timed.stream()
                .forEach(batch -> Arrays.stream(order, batch * job.blocks(), (batch + 1) * job.blocks())
                        .forEach(filled::set));
        return bytes.visit(
                PoolBytes.Access.READ,
                0,
                (slot, block) -> (filled.get(slot) ? content(slot) : BlockPattern.MARKER).wrongBytes(block));
    }

    /** Makes the benchmark's entries the first to go from nodes that others use too. */
    public void leaveForEviction() {
        Stream.of(keys).forEach(prompt -> store.willNotReturn(prompt, timeout).await());
    }
}
