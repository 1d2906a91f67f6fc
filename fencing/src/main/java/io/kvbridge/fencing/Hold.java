package io.kvbridge.fencing;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A lease's hold on its blocks. It is released, exactly once, when it is closed and its last access has settled.
 *
 * @param <O> what its accesses belong to
 */
public final class Hold<O> {
    final Ledger<O> ledger;

    // Its neighbours in the ledger's list. A hash set would cost a cache miss for each lease of a busy pool.
    @Nullable
    Hold<O> older;

    @Nullable
    Hold<O> newer;

    private final Indices blocks;
    private final Runnable released;
    private final Set<Access<O>> accesses = new LinkedHashSet<>();
    private boolean closed;

    Hold(Ledger<O> ledger, Indices blocks, Runnable released) {
        this.ledger = ledger;
        this.blocks = blocks;
        this.released = released;
    }

    public Indices blocks() {
        return blocks;
    }

    public boolean closed() {
        return closed;
    }

    /** The accesses that have not settled, oldest first. */
    public List<Access<O>> accesses() {
        return List.copyOf(accesses);
    }

    /**
     * Records an access to some of the held blocks.
     *
     * @param gated whether it leaves the bytes alone until {@link Access#open} lets it go
     */
    public Access<O> access(Footprint footprint, Access.Kind kind, boolean gated, O owner) throws Refusal {
        if (closed) {
            throw new IllegalStateException("a closed hold takes no new access");
        }
        Access<O> access = new Access<>(this, footprint, kind, gated, owner);
        ledger.enter(access);
        accesses.add(access);
        return access;
    }

    public void close() {
        if (!closed) {
            closed = true;
            releaseIfSettled();
        }
    }

    void settle(Access<O> access) {
        Invariant.check(accesses.remove(access), "an access settles once");
        ledger.leave(access);
        releaseIfSettled();
    }

    private void releaseIfSettled() {
        if (closed && accesses.isEmpty()) {
            ledger.release(this);
            released.run();
        }
    }
}
