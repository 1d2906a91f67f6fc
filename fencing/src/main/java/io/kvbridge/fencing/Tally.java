package io.kvbridge.fencing;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * How many accesses touch each block. Nearly always that is 0 or 1, which a bitmap holds: it stays in the CPU's cache
 * for a pool of millions of blocks, where an array of counts would miss on each one.
 */
final class Tally {
    private final long[] touched;
    private int[] beyondFirst = {};
    private long surplus;
    private long total;

    /** The blocks of the only access so far. They are marked when somebody asks, and often nobody does. */
    private @Nullable Indices unmarked;

    Tally(int blocks) {
        touched = new long[Math.ceilDiv(blocks, Long.SIZE)];
    }

    boolean touches(int block) {
        markLoneAccess();
        return marked(block);
    }

    private boolean marked(int block) {
        return (touched[block >>> 6] & (1L << block)) != 0;
    }

    boolean touchesAny(Indices blocks) {
        markLoneAccess();
        if (total > 0) {
            for (int i = 0; i < blocks.size(); i++) {
                if (marked(blocks.get(i))) {
                    return true;
                }
            }
        }
        return false;
    }

    void add(Indices blocks) {
        markLoneAccess();
        if (total == 0) {
            unmarked = blocks;
        } else {
            mark(blocks);
        }
        total += blocks.size();
    }

    private void markLoneAccess() {
        if (unmarked != null) {
            mark(unmarked);
            unmarked = null;
        }
    }

    private void mark(Indices blocks) {
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            if (marked(block)) {
                if (beyondFirst.length == 0) {
                    beyondFirst = new int[touched.length * Long.SIZE];
                }
                beyondFirst[block]++;
                surplus++;
            } else {
                touched[block >>> 6] |= 1L << block;
            }
        }
    }

    void remove(Indices blocks) {
        total -= blocks.size();
        if (total == 0 && unmarked != null) {
            unmarked = null;
            return;
        }
        if (total == 0 && surplus == 0 && blocks.size() > touched.length / 4) {
            Arrays.fill(touched, 0);
            return;
        }
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            if (surplus > 0 && beyondFirst[block] > 0) {
                beyondFirst[block]--;
                surplus--;
            } else {
                touched[block >>> 6] &= ~(1L << block);
            }
        }
    }
}
