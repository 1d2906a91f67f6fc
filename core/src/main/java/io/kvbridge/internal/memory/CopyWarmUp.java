package io.kvbridge.internal.memory;

import io.kvbridge.internal.libc.Libc;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Has the JIT compile the loops that copy short runs before the first request needs them. Until it has, they run
 * at a fifth of their rate. It runs once in a JVM, on a worker, when a pool appears that is large enough to be a
 * real cache.
 */
final class CopyWarmUp {
    private static final long MIN_POOL_BYTES = 128 << 20;
    private static final int PLANE_BYTES = 256 << 10;
    private static final int ROUNDS = 240;

    /**
     * The JIT drops a method from its queue if that is not called for a while, so the rounds are spread over a
     * second.
     */
    private static final long PAUSE_NANOS = 3_000_000;

    private static boolean started;

    private CopyWarmUp() {}

    /** For steps. */
    static void startFor(Pools pools, Memory pool) {
        long bytes = pool.planes().stream()
                .mapToLong(plane -> plane.blockBytes() * pool.blocks())
                .sum();
        if (pool.onHost() && bytes >= MIN_POOL_BYTES && claim()) {
            pools.workers.setUp(() -> run(pools), _ -> {}, _ -> {});
        }
    }

    private static synchronized boolean claim() {
        boolean first = !started;
        started = true;
        return first;
    }

    private static boolean run(Pools pools) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment scratch = Libc.unscoped(arena.allocate(6L * PLANE_BYTES, 64));
            MemorySegment buffer = scratch.asSlice(4L * PLANE_BYTES);
            // A branch that is never taken here would have the code compiled again when a request takes it.
            List<Runs> shapes = IntStream.of(256, 200, 256, 4096, 256, 32768)
                    .boxed()
                    .flatMap(length ->
                            Stream.of(scattered(pools, scratch, 0, length), scattered(pools, scratch, 2, length)))
                    .toList();
            for (int round = 0; round < ROUNDS && !pools.monitor.read(pools::closing); round++) {
                int shape = 2 * round % shapes.size();
                copyEachWay(shapes.get(shape), shapes.get(shape + 1), buffer, 20_000 + 997L * round);
                LockSupport.parkNanos(PAUSE_NANOS);
            }
        }
        return true;
    }

    private static void copyEachWay(Runs from, Runs to, MemorySegment buffer, long stepBytes) {
        RunPairs pairs = new RunPairs(from.cursor(0), to.cursor(0), from.bytes());
        RunCursor packing = from.cursor(0);
        RunCursor unpacking = to.cursor(0);
        while (pairs.remaining() > 0) {
            RunPairs step = pairs.split(stepBytes);
            step.from().copyTo(step.to(), step.bytes());
            packing.copyTo(buffer, 0, step.bytes());
            unpacking.copyFrom(buffer, 0, step.bytes());
        }
    }

    private static Runs scattered(Pools pools, MemorySegment scratch, int firstPlane, int blockBytes) {
        int blocks = PLANE_BYTES / blockBytes;
        List<Memory.Area> planes = IntStream.range(firstPlane, firstPlane + 2)
                .mapToObj(plane -> scratch.asSlice((long) plane * PLANE_BYTES, PLANE_BYTES))
                .map(plane -> new Memory.Area(plane.address(), blockBytes, blockBytes, plane))
                .toList();
        // Backwards, but for a pair of neighbours now and then.
        int[] ids = IntStream.range(0, blocks)
                .map(i -> blocks - 1 - (i % 64 < 2 ? i ^ 1 : i))
                .toArray();
        Memory memory = new Memory(pools.host, 0, blocks, planes).owned(null);
        return new Runs(memory, memory.planes(), ids, 0, blocks, null);
    }
}
