package io.kvbridge.fencing;

import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One pool's record of who holds each block, and of every access that has not settled. */
public final class Ledger {
    private final int[] holdCounts;
    private final BitSet held;
    private int heldBlocks;

    private final Set<Hold> holds = new LinkedHashSet<>();
    private final Set<Access> writes = new LinkedHashSet<>();
    private final Tally written;
    private final Tally read;
    private final Tally quarantined;

    public Ledger(int blocks) {
        holdCounts = new int[blocks];
        held = new BitSet(blocks);
        written = new Tally(blocks);
        read = new Tally(blocks);
        quarantined = new Tally(blocks);
    }

    public int heldBlocks() {
        return heldBlocks;
    }

    /** The holds that are not yet released, oldest first. */
    public List<Hold> holds() {
        return List.copyOf(holds);
    }

    /** Holds this many blocks that nobody holds; null if there are too few. */
    public @Nullable Hold pick(int count, Runnable released) {
        if (count > holdCounts.length - heldBlocks) {
            return null;
        }
        int[] blocks = new int[count];
        for (int i = 0, from = 0; i < count; from = blocks[i++] + 1) {
            blocks[i] = held.nextClearBit(from);
        }
        return hold(Indices.of(blocks, holdCounts.length, "block"), released);
    }

    /** Holds blocks that the engine names, which others may hold too. */
    public Hold claim(Indices blocks, Runnable released) throws Refusal {
        refuseUnsafeClaim(blocks);
        return hold(blocks, released);
    }

    private void refuseUnsafeClaim(Indices blocks) throws Refusal {
        if (quarantined.touchesAny(blocks)) {
            throw new Refusal("one of the blocks " + blocks + " is quarantined; reuse a block only after its lease is"
                    + " released");
        }
        if (written.touchesAny(blocks)) {
            Predicate<Indices> shared = blocks.intersection();
            for (Access write : writes) {
                if (write.hold().closed() && shared.test(write.footprint().blocks())) {
                    throw new Refusal("the blocks " + blocks + " meet an unsettled write from a closed lease (" + write
                            + "); reuse a block only after its lease is released");
                }
            }
        }
    }

    private Hold hold(Indices blocks, Runnable released) {
        for (int i = 0; i < blocks.size(); i++) {
            if (holdCounts[blocks.get(i)]++ == 0) {
                held.set(blocks.get(i));
                heldBlocks++;
            }
        }
        Hold hold = new Hold(this, blocks, released);
        holds.add(hold);
        return hold;
    }

    void release(Hold hold) {
        holds.remove(hold);
        Indices blocks = hold.blocks();
        for (int i = 0; i < blocks.size(); i++) {
            if (--holdCounts[blocks.get(i)] == 0) {
                held.clear(blocks.get(i));
                heldBlocks--;
            }
        }
    }

    void enter(Access access) throws Refusal {
        refuseOverlap(access);
        (access.writes() ? written : read).add(access.footprint().blocks());
        if (access.writes()) {
            writes.add(access);
        }
    }

    /** One writer per byte. The tallies clear nearly every access; only one that shares a block is compared. */
    private void refuseOverlap(Access access) throws Refusal {
        Indices blocks = access.footprint().blocks();
        boolean meetsReader = access.writes() && read.touchesAny(blocks);
        if (!meetsReader && !written.touchesAny(blocks)) {
            return;
        }
        Predicate<Footprint> overlap = access.footprint().overlap();
        IntPredicate contested = block -> written.touches(block) || (meetsReader && read.touches(block));
        if (!blocks.anyMatch(contested.and(block -> holdCounts[block] > 1))) {
            refuseAny(access, overlap, access.hold().accessSet());
        } else if (!meetsReader) {
            refuseAny(access, overlap, writes);
        } else {
            for (Hold hold : holds) {
                refuseAny(access, overlap, hold.accessSet());
            }
        }
    }

    private static void refuseAny(Access access, Predicate<Footprint> overlap, Set<Access> others) throws Refusal {
        for (Access other : others) {
            if (access.excludes(other) && overlap.test(other.footprint())) {
                throw new Refusal(
                        "the " + access + " overlaps the unsettled " + other + "; wait until that has settled");
            }
        }
    }

    void quarantine(Access access) {
        quarantined.add(access.footprint().blocks());
    }

    void leave(Access access) {
        Indices blocks = access.footprint().blocks();
        (access.writes() ? written : read).remove(blocks);
        writes.remove(access);
        if (access.quarantined()) {
            quarantined.remove(blocks);
        }
    }
}
