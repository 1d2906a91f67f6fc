package io.kvbridge.conformance.worker;

import io.kvbridge.Plane;
import io.kvbridge.Pool;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;

/**
 * Writes and checks the contents of blocks. A slice (one block in one plane) is a range of one random table, chosen by
 * a seed, so both are plain bulk operations.
 */
final class BlockContents {
    // A prime, so that two seeds never give one slice the same range, and one seed gives each slice its own.
    private static final int STARTS = 262_139;
    private static final int MAX_BLOCK_BYTES = 256 * 1024;

    private final MemorySegment table = Arena.global().allocate(STARTS + MAX_BLOCK_BYTES);
    private final MemorySegment scratch = Arena.global().allocate(MAX_BLOCK_BYTES);

    BlockContents() {
        byte[] bytes = new byte[(int) table.byteSize()];
        new SplittableRandom(1).nextBytes(bytes);
        table.copyFrom(MemorySegment.ofArray(bytes));
    }

    void fill(Pool pool, int[] blocks, int seed) {
        for (int slice = 0; slice < slices(pool, blocks); slice++) {
            write(pool, blocks, slice, seed);
        }
    }

    int matching(Pool pool, int[] blocks, int seed, long offset, long sourceOffset, long length) {
        int matching = 0;
        for (int slice = 0; slice < slices(pool, blocks); slice++) {
            matching += holds(pool, blocks, slice, seed, offset, sourceOffset, length) ? 1 : 0;
        }
        return matching;
    }

    int matching(Pool pool, int[] blocks, int seed) {
        return matching(pool, blocks, seed, 0, 0, blockBytes(pool));
    }

    /**
     * Fills with one seed, and counts the slices that held another. It starts at the end, where late bytes would land.
     */
    int replace(Pool pool, int[] blocks, int oldSeed, int newSeed) {
        int matching = 0;
        for (int slice = slices(pool, blocks) - 1; slice >= 0; slice--) {
            matching += holds(pool, blocks, slice, oldSeed, 0, 0, blockBytes(pool)) ? 1 : 0;
            write(pool, blocks, slice, newSeed);
        }
        return matching;
    }

    /** Like {@link #matching}, but quick enough to race a copy: it looks at the last bytes of each slice. */
    int matchingLastBytes(Pool pool, int[] blocks, int seed) {
        long offset = blockBytes(pool) - Long.BYTES;
        return matching(pool, blocks, seed, offset, offset, Long.BYTES);
    }

    private void write(Pool pool, int[] blocks, int slice, int seed) {
        MemorySegment bytes = tableRange(blocks, slice, seed, 0, blockBytes(pool));
        if (pool.gpu().isEmpty()) {
            onHost(pool, blocks, slice).copyFrom(bytes);
            return;
        }
        try {
            pool.gpu().orElseThrow().write(bytes, address(pool, blocks, slice));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean holds(Pool pool, int[] blocks, int slice, int seed, long offset, long sourceOffset, long length) {
        MemorySegment expected = tableRange(blocks, slice, seed, sourceOffset, length);
        if (pool.gpu().isEmpty()) {
            return onHost(pool, blocks, slice).asSlice(offset, length).mismatch(expected) < 0;
        }
        synchronized (this) {
            MemorySegment found = scratch.asSlice(0, length);
            try {
                pool.gpu().orElseThrow().read(address(pool, blocks, slice) + offset, found);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return found.mismatch(expected) < 0;
        }
    }

    private MemorySegment tableRange(int[] blocks, int slice, int seed, long offset, long length) {
        long place = (long) (slice % blocks.length) * 61 + (long) (slice / blocks.length) * 65_537;
        return table.asSlice(Math.floorMod(seed * 104_729L + place, STARTS) + offset, length);
    }

    private static MemorySegment onHost(Pool pool, int[] blocks, int slice) {
        return pool.block(slice / blocks.length, blocks[slice % blocks.length]);
    }

    private static long address(Pool pool, int[] blocks, int slice) {
        Plane plane = pool.planes().get(slice / blocks.length);
        return plane.address() + blocks[slice % blocks.length] * plane.strideBytes();
    }

    private static int slices(Pool pool, int[] blocks) {
        return pool.planes().size() * blocks.length;
    }

    private static long blockBytes(Pool pool) {
        return pool.planes().getFirst().blockBytes();
    }
}
