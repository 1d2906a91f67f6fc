package io.kvbridge.fencing;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * How many holds each block has. Finding free blocks costs time for those found and not for the pool: above the bitmap
 * of free blocks lie smaller ones, each with a bit for every word below it that is not zero.
 */
final class HoldCounts {
    private final long[][] levels;
    private final long[] free;

    /** Set for a block with more than one hold, so that the far larger array of counts is seldom touched. */
    private final long[] shared;

    private final int[] beyondFirst;
    private int freeBlocks;

    HoldCounts(int blocks) {
        List<long[]> bitmaps = new ArrayList<>();
        int bits = blocks;
        do {
            BitSet all = new BitSet(bits);
            all.set(0, bits);
            bitmaps.add(all.toLongArray());
            bits = bitmaps.getLast().length;
        } while (bits > 1);
        levels = bitmaps.toArray(long[][]::new);
        free = levels[0];
        shared = new long[free.length];
        beyondFirst = new int[blocks];
        freeBlocks = blocks;
    }

    int heldBlocks() {
        return beyondFirst.length - freeBlocks;
    }

    /** Fills the array with the lowest free blocks, and gives each a hold. Returns false if there are too few. */
    boolean holdLowestFree(int[] blocks) {
        if (blocks.length > freeBlocks) {
            return false;
        }
        freeBlocks -= blocks.length;
        Invariant.check(take(levels.length - 1, 0, blocks, 0) == blocks.length, "the free blocks are counted right");
        return true;
    }

    /** Takes free blocks from below one word, and returns how many the array then has. */
    private int take(int level, int word, int[] blocks, int taken) {
        if (level == 0) {
            return takeFromWord(word, blocks, taken);
        }
        long bits = levels[level][word];
        while (bits != 0 && taken < blocks.length) {
            int below = word * Long.SIZE + Long.numberOfTrailingZeros(bits);
            taken = level == 1 ? takeFromWord(below, blocks, taken) : take(level - 1, below, blocks, taken);
            if (levels[level - 1][below] == 0) {
                bits &= bits - 1;
            }
        }
        levels[level][word] = bits;
        return taken;
    }

    private int takeFromWord(int word, int[] blocks, int taken) {
        long bits = free[word];
        for (; bits != 0 && taken < blocks.length; bits &= bits - 1) {
            blocks[taken++] = word * Long.SIZE + Long.numberOfTrailingZeros(bits);
        }
        free[word] = bits;
        return taken;
    }

    void hold(Indices blocks) {
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            if ((free[block >>> 6] & (1L << block)) == 0) {
                shared[block >>> 6] |= 1L << block;
                beyondFirst[block]++;
            } else {
                freeBlocks--;
                markHeld(block);
            }
        }
    }

    void release(Indices blocks) {
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            if ((shared[block >>> 6] & (1L << block)) == 0) {
                Invariant.check((free[block >>> 6] & (1L << block)) == 0, "only a held block is released");
                freeBlocks++;
                markFree(block);
            } else if (--beyondFirst[block] == 0) {
                shared[block >>> 6] &= ~(1L << block);
            }
        }
    }

    private void markHeld(int bit) {
        for (long[] level : levels) {
            level[bit >>> 6] &= ~(1L << bit);
            bit >>>= 6;
            if (level[bit] != 0) {
                return;
            }
        }
    }

    private void markFree(int bit) {
        for (long[] level : levels) {
            long before = level[bit >>> 6];
            level[bit >>> 6] = before | (1L << bit);
            bit >>>= 6;
            if (before != 0) {
                return;
            }
        }
    }
}
