package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Pool;
import io.kvbridge.conformance.Worker;
import io.kvbridge.conformance.worker.WorkerApi;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** One rank's process, with a bridge and a pool. Every object that it hands out lives in that process. */
final class Rank {
    static final int PLANES = 4;
    static final int BLOCK_BYTES = 32 << 10;
    /** Blocks that go from one source rank to one destination rank. */
    static final int SHARE_BLOCKS = 32;

    final String name;
    final Worker worker;
    final WorkerApi api;
    final WorkerApi.BridgeHandle handle;
    final Pool pool;

    Rank(String name, Worker worker, int peers, Duration drainTimeout) throws IOException {
        this.name = name;
        this.worker = worker;
        api = worker.api();
        handle = api.start(
                0,
                Duration.ofMillis(50),
                drainTimeout,
                List.of("window-bytes", "262144", "peer-timeout-millis", "3600000"));
        // Twice what a request needs, so that another can follow while the blocks of the first hold their markers.
        pool = handle.allocate(PLANES, BLOCK_BYTES, 2 * peers * SHARE_BLOCKS);
    }

    /** The blocks that it uses for one peer in the first or the second half of its pool, interleaved with the rest. */
    int[] blocks(int half, int peer) {
        int stride = pool.blockCount() / SHARE_BLOCKS;
        return IntStream.range(0, SHARE_BLOCKS)
                .map(block -> block * stride + 2 * peer + half)
                .toArray();
    }

    boolean holds(int[] blocks, int seed) {
        return api.matching(pool, blocks, seed) == blocks.length * PLANES;
    }
}
