package io.kvbridge.cli.store;

import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.View;
import io.kvbridge.cli.console.Progress;
import io.kvbridge.cli.memory.BlockPattern;
import io.kvbridge.cli.memory.Placement;
import io.kvbridge.store.Batch;
import io.kvbridge.store.Keys;
import io.kvbridge.store.Namespace;
import io.kvbridge.store.Prefix;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Serves a workload's requests one at a time, as an engine would: it looks the prefix up, gets and checks the
 * hits, and puts the rest.
 */
public final class Replay {
    /** A longer prompt moves through the same blocks in several calls. */
    private static final long WINDOW_BYTES = 256 << 20;

    private static final int MAX_WINDOW_BLOCKS = 4096;

    private final StoreConnection connection;
    private final Namespace namespace;
    private final long entryBytes;
    private final boolean readOnly;
    private final Duration timeout;
    private final Consumer<String> warnings;
    private final Pool pool;
    private final Map<String, Long> hitsByTier = new LinkedHashMap<>();
    private final Set<String> paths = new TreeSet<>();
    private final Set<Reason> warned = new HashSet<>();
    private long blocks;
    private long hits;
    private long corruptBytes;
    private long movedBytes;
    private long callNanos;
    private long longestCallNanos;
    private long failedCalls;

    /** The JSON fields, whose names scripts depend on. */
    public record Result(
            int requests,
            long blocks,
            long hitBlocks,
            double hitRate,
            Map<String, Long> hitsByTier,
            long corruptBytes,
            long blocksLeaked,
            double gbPerSecond,
            String path,
            long blockBytes,
            long failedCalls,
            double longestCallMillis,
            boolean simulated) {}

    public Replay(
            StoreConnection connection,
            Namespace namespace,
            long entryBytes,
            boolean readOnly,
            Duration timeout,
            Consumer<String> warnings) {
        this.connection = connection;
        this.entryBytes = entryBytes;
        this.readOnly = readOnly;
        this.timeout = timeout;
        this.warnings = warnings;
        this.namespace = namespace;
        pool = connection
                .local()
                .allocate(Placement.HOST, 1, entryBytes, Math.clamp(WINDOW_BYTES / entryBytes, 1, MAX_WINDOW_BLOCKS));
        StoreConnection.TIERS.forEach(tier -> hitsByTier.put(tier, 0L));
    }

    public Result run(Workload workload, Progress progress) {
        connection.greet(timeout);
        long shownNanos = System.nanoTime();
        try (Lease window = pool.claim(IntStream.range(0, pool.blockCount()).toArray())) {
            for (int request = 0; request < workload.count(); request++) {
                serve(workload.next(), window.view());
                if (System.nanoTime() - shownNanos > TimeUnit.MILLISECONDS.toNanos(200)) {
                    shownNanos = System.nanoTime();
                    progress.show(String.format(
                            Locale.ROOT,
                            "request %d of %d: %.1f%% hits",
                            request + 1,
                            workload.count(),
                            100 * hitRate()));
                }
            }
        }
        return new Result(
                workload.count(),
                blocks,
                hits,
                hitRate(),
                hitsByTier,
                corruptBytes,
                pool.heldBlocks() + connection.heldByOwnNode(),
                (double) movedBytes / Math.max(1, callNanos),
                paths.isEmpty() ? "none" : String.join(",", paths),
                entryBytes,
                failedCalls,
                longestCallNanos / 1e6,
                connection.simulated());
    }

    private double hitRate() {
        return (double) hits / Math.max(1, blocks);
    }

    private void serve(Workload.Prompt prompt, View window) {
        Keys keys = StoreConnection.keys(namespace, prompt.ids().stream().mapToLong(id -> id));
        int read = 0;
        try (Prefix prefix = call(() -> connection.store().lookup(keys, timeout))) {
            for (int end = 0; read == end && read < prefix.length(); ) {
                end = Math.min(prefix.length(), read + pool.blockCount());
                read += get(prompt, keys, prefix, read, end, window);
            }
        }
        blocks += keys.count();
        hits += read;
        for (int from = read; from < prompt.whole() && !readOnly; from += pool.blockCount()) {
            Keys some = keys.range(from, Math.min(prompt.whole(), from + pool.blockCount()));
            for (int block = 0; block < some.count(); block++) {
                content(prompt.ids().get(from + block)).write(pool.block(0, block));
            }
            call(() -> connection.store().put(some, window.blockRange(0, some.count()), timeout));
        }
    }

    /** Returns how many of the first entries arrived. */
    private int get(Workload.Prompt prompt, Keys keys, Prefix prefix, int from, int to, View window) {
        // These blocks may still have the right bytes from an earlier request, which must not pass for a hit.
        IntStream.range(0, to - from).forEach(block -> BlockPattern.MARKER.write(pool.block(0, block)));
        Batch get = call(() -> connection.store().get(keys.range(from, to), window.blockRange(0, to - from), timeout));
        for (int block = 0; block < to - from; block++) {
            corruptBytes +=
                    get.done(block) ? content(prompt.ids().get(from + block)).wrongBytes(pool.block(0, block)) : 0;
        }
        IntStream.range(from, from + get.leading())
                .forEach(position -> hitsByTier.merge(prefix.tier(position), 1L, Long::sum));
        return get.leading();
    }

    private static BlockPattern content(long id) {
        return BlockPattern.pattern(0, 0, id);
    }

    private <T extends Operation> T call(Supplier<T> start) {
        long startNanos = System.nanoTime();
        T operation = start.get();
        Outcome outcome = operation.await();
        long nanos = System.nanoTime() - startNanos;
        callNanos += nanos;
        longestCallNanos = Math.max(longestCallNanos, nanos);
        movedBytes += outcome.bytes();
        if (outcome.bytes() > 0) {
            paths.addAll(List.of(outcome.path().split(",", -1)));
        }
        if (!outcome.succeeded()) {
            StoreConnection.requireWellConfigured(outcome);
            failedCalls++;
            if (warned.add(outcome.reason())) {
                warnings.accept("a call failed, which costs misses: " + outcome.reason() + ": " + outcome.detail());
            }
        }
        return operation;
    }
}
