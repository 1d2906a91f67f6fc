package io.kvbridge.store.internal.memory;

import io.kvbridge.Pool;
import java.util.BitSet;

/** One pool, whose blocks are the slots for entries of one size. */
final class Slab {
    final Pool pool;
    final int number;
    final long entryBytes;

    /** While its entries are being moved out, it takes no new ones. */
    boolean emptying;

    /** The record in each slot; 0 if the slot is free. */
    private final int[] owners;

    private final BitSet taken;
    private int count;
    private int next;

    Slab(Pool pool, int number, long entryBytes) {
        this.pool = pool;
        this.number = number;
        this.entryBytes = entryBytes;
        owners = new int[pool.blockCount()];
        taken = new BitSet(owners.length);
    }

    int slots() {
        return owners.length;
    }

    int freeSlots() {
        return owners.length - count;
    }

    int owner(int slot) {
        return owners[slot];
    }

    /** Takes the next free slot after the last one, so that the entries of a put tend to lie side by side. */
    int take(int id) {
        int slot = taken.nextClearBit(next);
        slot = slot < owners.length ? slot : taken.nextClearBit(0);
        taken.set(slot);
        owners[slot] = id;
        count++;
        next = slot + 1;
        return slot;
    }

    void free(int slot) {
        taken.clear(slot);
        owners[slot] = 0;
        count--;
        // A full slab would otherwise be searched from end to end for its one free slot.
        next = slot;
    }
}
