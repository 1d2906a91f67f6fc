package io.kvbridge.cli.handoff;

import io.kvbridge.Pool;
import io.kvbridge.cli.memory.BlockPattern;
import io.kvbridge.cli.memory.PoolBytes;
import io.kvbridge.cli.memory.PoolBytes.Access;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.BitSet;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/**
 * One rank's pool for one kind of layer, which holds one chunk at a time. Every block that it does not lend out holds
 * the marker, and is checked before it is lent again: a change is a late write.
 */
final class MarkedPool {
    private static final int PLACES = 16;

    private final Pool pool;
    private final PoolBytes bytes;
    private final ChunkPattern pattern;
    private final int planes;
    private final RandomGenerator random = new SplittableRandom();
    private final int[] ids;
    private final int[] positionOfBlock;
    private final BitSet lent = new BitSet();
    private int lentCount;
    private Chunk chunk = new Chunk(0, 0, false);

    MarkedPool(Pool pool, ChunkPattern pattern) {
        this.pool = pool;
        this.pattern = pattern;
        bytes = new PoolBytes(pool);
        planes = pool.planes().size();
        ids = IntStream.range(0, pool.blockCount()).toArray();
        positionOfBlock = new int[ids.length];
        for (int plane = 0; plane < planes; plane++) {
            bytes.visit(Access.OVERWRITE, plane, (_, block) -> mark(block));
        }
    }

    Pool pool() {
        return pool;
    }

    /** Picks blocks at random for a chunk, and returns their ids in token order. */
    int[] lend(int count, Chunk next) {
        for (int position = 0; position < count; position++) {
            int other = random.nextInt(position, ids.length);
            int id = ids[other];
            ids[other] = ids[position];
            ids[position] = id;
            positionOfBlock[id] = position;
            lent.set(id);
        }
        lentCount = count;
        chunk = next;
        return Arrays.copyOf(ids, count);
    }

    /** Checks a destination's markers, and returns the late writes. */
    long prepareToReceive() {
        long lateWrites = visit(lent, Access.READ, (_, _, block) -> unmarked(block));
        if (lateWrites > 0) {
            visit(lent, Access.OVERWRITE, (_, _, block) -> mark(block));
        }
        return lateWrites;
    }

    /**
     * Checks a source's markers, writes the chunk's pattern, and returns the late writes.
     *
     * @param gated leaves each plane's first block to {@link #finishLayer}, so that a read ahead of its gate shows
     */
    long prepareToSend(boolean gated) {
        return visit(lent, Access.READ_AND_WRITE, (plane, position, block) -> {
            long late = unmarked(block);
            if (gated && position == 0) {
                mark(block);
            } else {
                pattern.write(block, chunk, plane, position, ChunkPattern.ALL_LAYERS);
            }
            return late;
        });
    }

    /** Writes what {@link #prepareToSend} had left of a layer. Other layers may share its planes. */
    void finishLayer(int layer) {
        pattern.planesOf(layer)
                .forEach(plane -> bytes.visit(Access.READ_AND_WRITE, plane, ids[0], ids[0] + 1, (_, block) -> {
                    pattern.write(block, chunk, plane, 0, layer);
                    return 0;
                }));
    }

    /**
     * Looks along the diagonal of planes and blocks, which spreads the places out in whatever order a path copies.
     */
    Landed landed() {
        int places = lentCount == 0 ? 0 : Math.min(PLACES, Math.max(planes, lentCount));
        int changed = 0;
        for (int place = 0; place < places; place++) {
            double share = place / Math.max(1.0, places - 1);
            MemorySegment start = bytes.peek((int) (share * (planes - 1)), ids[(int) (share * (lentCount - 1))]);
            changed += (int) unmarked(start);
        }
        return new Landed(changed, places);
    }

    /**
     * Marks the chunk's blocks, which their lease must have released; returns the corrupt bytes if asked to check.
     */
    long takeBack(boolean check) {
        long corruptBytes = visit(lent, check ? Access.READ_AND_WRITE : Access.OVERWRITE, (plane, position, block) -> {
            long wrong = check ? pattern.wrongBytes(block, chunk, plane, position) : 0;
            mark(block);
            return wrong;
        });
        lent.clear();
        lentCount = 0;
        return corruptBytes;
    }

    /** The last check, of every block: those that came back for late writes, and the rest as leaks. */
    Tally audit() {
        BitSet free = new BitSet();
        free.set(0, ids.length);
        free.andNot(lent);
        long lateWrites = visit(free, Access.READ, (_, _, block) -> unmarked(block));
        return new Tally(0, lateWrites, Math.max(lentCount, pool.heldBlocks()));
    }

    /** Goes in the order of memory and not of tokens, so that neighbours share a copy to and from a GPU. */
    private long visit(BitSet blocks, Access access, Visitor visitor) {
        long sum = 0;
        for (int plane = 0; plane < planes; plane++) {
            int current = plane;
            PoolBytes.Visitor each = (id, block) -> visitor.visit(current, positionOfBlock[id], block);
            for (int from = blocks.nextSetBit(0), to; from >= 0; from = blocks.nextSetBit(to)) {
                to = blocks.nextClearBit(from);
                sum += bytes.visit(access, plane, from, to, each);
            }
        }
        return sum;
    }

    private static long mark(MemorySegment block) {
        BlockPattern.MARKER.write(block);
        return 0;
    }

    private static long unmarked(MemorySegment block) {
        return BlockPattern.MARKER.wrongBytes(block) == 0 ? 0 : 1;
    }

    private interface Visitor {
        long visit(int plane, int position, MemorySegment block);
    }
}
