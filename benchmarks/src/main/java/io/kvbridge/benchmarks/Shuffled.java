package io.kvbridge.benchmarks;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Block ids in a seeded random order, as an engine's allocator leaves them. */
final class Shuffled {
    private Shuffled() {}

    static int[] ids(int count, long seed) {
        List<Integer> ids = new ArrayList<>(IntStream.range(0, count).boxed().toList());
        Collections.shuffle(ids, new Random(seed));
        return ids.stream().mapToInt(id -> id).toArray();
    }
}
