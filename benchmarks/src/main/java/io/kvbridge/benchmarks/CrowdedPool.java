package io.kvbridge.benchmarks;

import io.kvbridge.Bridge;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * What leasing and claiming 64 blocks cost in a pool of ten million that is 99% held, against an empty one of a
 * thousand. The crowded pool's free blocks are scattered.
 */
final class CrowdedPool {
    private static final int BLOCKS = 64;
    private static final int ROUNDS = 15;
    private static final int CALLS = 50_000;

    private CrowdedPool() {}

    static void run() throws IOException {
        try (Bridge bridge = Bridge.start(Settings.defaults())) {
            Pool empty = bridge.allocate(1, 1, 1000);
            Pool crowded = bridge.allocate(1, 1, 10_000_000);
            int[] ids = Shuffled.ids(crowded.blockCount(), 1);
            for (int lease = 0; lease < 100_000; lease++) {
                var _ = crowded.claim(Arrays.copyOfRange(ids, 99 * lease, 99 * (lease + 1)));
            }
            compare(
                    "leasing",
                    _ -> empty.lease(BLOCKS).orElseThrow().close(),
                    _ -> crowded.lease(BLOCKS).orElseThrow().close());
            compare(
                    "claiming",
                    claims(empty, Shuffled.ids(1000, 2)),
                    claims(crowded, Arrays.copyOfRange(ids, 9_900_000, ids.length)));
        }
    }

    /** Each call claims the next 64 of the free blocks. */
    private static IntConsumer claims(Pool pool, int[] free) {
        return call -> {
            int first = call % (free.length / BLOCKS) * BLOCKS;
            pool.claim(Arrays.copyOfRange(free, first, first + BLOCKS)).close();
        };
    }

    private static void compare(String what, IntConsumer inEmpty, IntConsumer inCrowded) {
        double[] nanos = new double[ROUNDS];
        double[] ratios = new double[ROUNDS];
        for (int round = -ROUNDS; round < ROUNDS; round++) {
            int at = Math.max(0, round);
            nanos[at] = nanosEach(inEmpty);
            ratios[at] = nanosEach(inCrowded) / nanos[at];
        }
        Scale.print(
                "%s %d blocks takes %.2f times as long in the crowded pool as in the empty one (%.0f ns)",
                what, BLOCKS, Scale.median(ratios), Scale.median(nanos));
    }

    private static double nanosEach(IntConsumer call) {
        long start = System.nanoTime();
        IntStream.range(0, CALLS).forEach(call);
        return (double) (System.nanoTime() - start) / CALLS;
    }
}
