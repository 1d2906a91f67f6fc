package io.kvbridge.cli.console;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** Percentiles of a series of times. Past a million it keeps a uniform sample, so a long run needs no more memory. */
public final class Latencies {
    private static final int MAX_KEPT = 1 << 20;

    private final RandomGenerator random = new SplittableRandom(1);
    private final long[] kept = new long[MAX_KEPT];
    private long count;

    public void add(long nanos) {
        long place = count < MAX_KEPT ? count : random.nextLong(count + 1);
        if (place < MAX_KEPT) {
            kept[(int) place] = nanos;
        }
        count++;
    }

    public long count() {
        return count;
    }

    public void clear() {
        count = 0;
    }

    /** The quantile for a share from 0 to 1; 0 if the series is empty. */
    public long nanosAt(double share) {
        int size = (int) Math.min(count, MAX_KEPT);
        Arrays.sort(kept, 0, size);
        return size == 0 ? 0 : kept[Math.min(size - 1, (int) (share * size))];
    }
}
