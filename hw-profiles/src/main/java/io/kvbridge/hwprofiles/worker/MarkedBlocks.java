package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Optional;
import java.util.Random;

/** A pool in host or GPU memory, whose bytes can be made to depend on a seed and checked against one. */
final class MarkedBlocks {
    private static final long ODD = 0x9E3779B97F4A7C15L;

    final Pool pool;

    /** Every block in a shuffled order, so that no two neighbours merge into one run. */
    final int[] order;

    private final MemorySegment expected;
    private final MemorySegment found;

    /** The length of a block is a multiple of 8. */
    MarkedBlocks(Bridge bridge, Optional<Gpu> gpu, int planes, long blockBytes, int blocks) {
        pool = gpu.map(device -> bridge.allocate(device, planes, blockBytes, blocks))
                .orElseGet(() -> bridge.allocate(planes, blockBytes, blocks));
        order = Baselines.shuffled(blocks, new Random().nextLong());
        expected = Arena.ofAuto().allocate(blockBytes, Long.BYTES);
        found = Arena.ofAuto().allocate(blockBytes, Long.BYTES);
    }

    /** A block's bytes depend on the seed, its plane and its position in {@link #order}. */
    void mark(long seed) throws IOException {
        for (int plane = 0; plane < pool.planes().size(); plane++) {
            for (int position = 0; position < order.length; position++) {
                expect(seed, plane, position);
                if (pool.gpu().isPresent()) {
                    pool.gpu().get().write(expected, address(plane, position));
                } else {
                    pool.block(plane, order[position]).copyFrom(expected);
                }
            }
        }
    }

    /** Counts a block once for each plane in which it differs from what {@link #mark} would write. */
    int wrongBlocks(long seed) throws IOException {
        int wrong = 0;
        for (int plane = 0; plane < pool.planes().size(); plane++) {
            for (int position = 0; position < order.length; position++) {
                expect(seed, plane, position);
                if (pool.gpu().isPresent()) {
                    pool.gpu().get().read(address(plane, position), found);
                } else {
                    found.copyFrom(pool.block(plane, order[position]));
                }
                wrong += found.mismatch(expected) < 0 ? 0 : 1;
            }
        }
        return wrong;
    }

    private long address(int plane, int position) {
        Plane where = pool.planes().get(plane);
        return where.address() + order[position] * where.strideBytes();
    }

    private void expect(long seed, int plane, int position) {
        long words = expected.byteSize() / Long.BYTES;
        long first = seed + ((long) plane * order.length + position) * words;
        for (long word = 0; word < words; word++) {
            expected.setAtIndex(ValueLayout.JAVA_LONG, word, (first + word) * ODD);
        }
    }
}
