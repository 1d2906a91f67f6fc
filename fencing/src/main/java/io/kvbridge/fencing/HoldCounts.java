package io.kvbridge.fencing;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/**
 * How many holds each block has. Finding free blocks costs time for those found and not for the pool: above the bitmap
 * of free blocks lie smaller ones, each with a bit for every word below it that may not be zero. Holding
 * a block by its number leaves those bits alone, and the next search that passes clears them. */
final class HoldCounts {
    /** Two words for every 64 blocks, side by side so that they share a cache line: which are free, and which have more than one hold. */
    private final long[] bits;

    /** The smaller bitmaps, from the one just above the blocks' to one of a single word. */
    private final long[][] levels;

    /** It is far larger than the bitmaps, and is touched only for a block with more than one hold. */
    private final int[] beyondFirst;

    private int freeBlocks;

    HoldCounts(int blocks) {
        long[] free = allSet(blocks);
        bits = new long[2 * free.length];
        Arrays.setAll(bits, word -> word % 2 == 0 ? free[word / 2] : 0);
        List<long[]> bitmaps = new ArrayList<>(List.of(allSet(free.length)));
        while (bitmaps.getLast().length > 1) {
            bitmaps.add(allSet(bitmaps.getLast().length));
        }
        levels = bitmaps.toArray(long[][]::new);
        beyondFirst = new int[blocks];
        freeBlocks = blocks;
    }

    private static long[] allSet(int count) {
        BitSet all = new BitSet(count);
        all.set(0, count);
        return all.toLongArray();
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
        long candidates = levels[level][word];
        while (candidates != 0 && taken < blocks.length) {
            int below = word * Long.SIZE + Long.numberOfTrailingZeros(candidates);
            taken = level == 0 ? takeFromWord(below, blocks, taken) : take(level - 1, below, blocks, taken);
            if ((level == 0 ? bits[2 * below] : levels[level - 1][below]) == 0) {
                candidates &= candidates - 1;
            }
        }
        levels[level][word] = candidates;
        return taken;
    }

    private int takeFromWord(int word, int[] blocks, int taken) {
        long free = bits[2 * word];
        for (; free != 0 && taken < blocks.length; free &= free - 1) {
            blocks[taken++] = word * Long.SIZE + Long.numberOfTrailingZeros(free);
        }
        bits[2 * word] = free;
        return taken;
    }

    void hold(Indices blocks) {
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            int free = 2 * (block >>> 6);
            if ((bits[free] & (1L << block)) == 0) {
                bits[free + 1] |= 1L << block;
                beyondFirst[block]++;
            } else {
                bits[free] &= ~(1L << block);
                freeBlocks--;
            }
        }
    }

    void release(Indices blocks) {
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            int free = 2 * (block >>> 6);
            if ((bits[free + 1] & (1L << block)) == 0) {
                Invariant.check((bits[free] & (1L << block)) == 0, "only a held block is released");
                bits[free] |= 1L << block;
                freeBlocks++;
                markAbove(block >>> 6);
            } else if (--beyondFirst[block] == 0) {
                bits[free + 1] &= ~(1L << block);
            }
        }
    }

    private void markAbove(int word) {
        for (long[] level : levels) {
            long before = level[word >>> 6];
            level[word >>> 6] = before | (1L << word);
            word >>>= 6;
            if (before != 0) {
                return;
            }
        }
    }
}
