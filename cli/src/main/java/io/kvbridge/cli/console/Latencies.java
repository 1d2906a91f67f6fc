package io.kvbridge.cli.console;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** Percentiles of a series of times. Past a million it keeps a uniform sample, so a long run needs no more memory. */
public final class Latencies {
    private static final int MOST_KEPT = 1 << 20;

    private final RandomGenerator random = new SplittableRandom(1);
    private final long[] kept = new long[MOST_KEPT];
    private long count;

    public void add(long nanos) {
        long place = count < MOST_KEPT ? count : random.nextLong(count + 1);
        if (place < MOST_KEPT) {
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

    /** The time that this share of the series, from 0 to 1, lies below; 0 if the series is empty. */
    public long nanosAt(double share) {
        int size = (int) Math.min(count, MOST_KEPT);
        Arrays.sort(kept, 0, size);
        return size == 0 ? 0 : kept[Math.min(size - 1, (int) (share * size))];
    }
}
