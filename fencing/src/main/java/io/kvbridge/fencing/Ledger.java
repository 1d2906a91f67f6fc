package io.kvbridge.fencing;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One pool's record of who holds each block, and of every access that has not settled. A call costs time for the blocks
 * that it names and the accesses that share them, and not for the size of the pool.
 *
 * @param <O> what the accesses belong to
 */
public final class Ledger<O> {
    private final HoldCounts counts;
    private final UsageIndex<Access<O>> accesses;
    private @Nullable Hold<O> newest;
    private int quarantinedAccesses;

    public Ledger(int blocks) {
        counts = new HoldCounts(blocks);
        accesses = new UsageIndex<>(blocks);
    }

    public int heldBlocks() {
        return counts.heldBlocks();
    }

    /** The holds that are not yet released, oldest first. */
    public List<Hold<O>> holds() {
        List<Hold<O>> holds = new ArrayList<>();
        for (Hold<O> hold = newest; hold != null; hold = hold.older) {
            holds.add(hold);
        }
        return holds.reversed();
    }

    /** Whether any of the blocks has an unsettled write. */
    public boolean beingWritten(Indices blocks) {
        return accesses.findOnBlocks(blocks, false, _ -> true) != null;
    }

    /** Takes the array over, fills it with blocks that nobody holds, and holds them; null if there are too few. */
    public @Nullable Hold<O> pick(int[] blocks, Runnable released) {
        return counts.holdLowestFree(blocks) ? list(Indices.distinct(blocks), released) : null;
    }

    /** Holds blocks that the engine names, which others may hold too. */
    public Hold<O> claim(Indices blocks, Runnable released) throws Refusal {
        if (quarantinedAccesses > 0 && accesses.findOnBlocks(blocks, true, Access::quarantined) != null) {
            throw new Refusal(
                    "one of the blocks " + blocks + " is quarantined; reuse a block only after its lease is released");
        }
        Access<O> write =
                accesses.findOnBlocks(blocks, false, access -> access.hold().closed());
        if (write != null) {
            throw new Refusal("the blocks " + blocks + " have an unsettled write from a closed lease (" + write
                    + "); reuse a block only after its lease is released");
        }
        counts.hold(blocks);
        return list(blocks, released);
    }

    private Hold<O> list(Indices blocks, Runnable released) {
        Hold<O> hold = new Hold<>(this, blocks, released);
        hold.older = newest;
        if (newest != null) {
            newest.newer = hold;
        }
        newest = hold;
        return hold;
    }

    void release(Hold<O> hold) {
        if (hold.older != null) {
            hold.older.newer = hold.newer;
        }
        if (hold.newer != null) {
            hold.newer.older = hold.older;
        } else {
            Invariant.check(hold.equals(newest), "a hold is released once");
            newest = hold.older;
        }
        hold.older = null;
        hold.newer = null;
        counts.release(hold.blocks());
    }

    void enter(Access<O> access) throws Refusal {
        refuseOverlap(access);
        accesses.add(access);
    }

    /** One writer per byte. */
    private void refuseOverlap(Access<O> access) throws Refusal {
        Access<O> other = accesses.findOverlap(access.footprint(), access.writes(), access::excludes);
        if (other != null) {
            throw new Refusal("the " + access + " overlaps the unsettled " + other + "; wait until that has settled");
        }
    }

    @Nullable
    Access<O> declaredWriteOver(Footprint footprint) {
        return accesses.findOverlap(footprint, false, Access::declared);
    }

    void countQuarantined() {
        quarantinedAccesses++;
    }

    void leave(Access<O> access) {
        accesses.remove(access);
        quarantinedAccesses -= access.quarantined() ? 1 : 0;
    }
}
