package io.kvbridge.cli.memory;

import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** Block ids in random order, as a paged cache has them after some time in service. */
public final class Shuffle {
    private Shuffle() {}

    /** The numbers below {@code count}, in an order that follows from the seed. */
    public static int[] of(int count, long seed) {
        RandomGenerator random = new SplittableRandom(seed);
        int[] ids = new int[count];
        for (int i = 0; i < count; i++) {
            int place = random.nextInt(i + 1);
            ids[i] = ids[place];
            ids[place] = i;
        }
        return ids;
    }
}
