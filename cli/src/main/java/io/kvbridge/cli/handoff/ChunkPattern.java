package io.kvbridge.cli.handoff;

import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;

/**
 * What the blocks of one rank's pool hold, for each chunk. A block's position counts within the chunk's table.
 */
interface ChunkPattern {
    int ALL_LAYERS = -1;

    /** The planes that hold something of a layer. */
    IntStream planesOf(int layer);

    /** Writes one layer's share of a block, or that of {@link #ALL_LAYERS}. */
    void write(MemorySegment block, Chunk chunk, int plane, int position, int layer);

    long wrongBytes(MemorySegment block, Chunk chunk, int plane, int position);
}
