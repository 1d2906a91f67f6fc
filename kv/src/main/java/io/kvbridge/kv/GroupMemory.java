package io.kvbridge.kv;

import io.kvbridge.Pool;
import io.kvbridge.View;
import io.kvbridge.kv.internal.Copy;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Where one group's blocks lie.
 *
 * @param planes the pool's position of each of the group's planes
 */
record GroupMemory(Pool pool, List<Integer> planes) {
    static GroupMemory allOf(Pool pool) {
        return new GroupMemory(
                pool, IntStream.range(0, pool.planes().size()).boxed().toList());
    }

    /** Narrows a view of the pool to some of the group's planes. */
    View narrow(View view, List<Integer> groupPlanes) {
        return Copy.withPlanes(view, groupPlanes.stream().mapToInt(planes::get).toArray());
    }
}
