package io.kvbridge.fencing;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** A lease's hold on its blocks. It is released, exactly once, when it is closed and its last access has settled. */
public final class Hold {
    private final Ledger ledger;
    private final Indices blocks;
    private final Runnable released;
    private final Set<Access> accesses = new LinkedHashSet<>();
    private final List<Access> declared = new ArrayList<>();
    private boolean closed;

    Hold(Ledger ledger, Indices blocks, Runnable released) {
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
    public List<Access> accesses() {
        return List.copyOf(accesses);
    }

    /**
     * Records an access to some of the held blocks.
     *
     * @param gated whether it leaves the bytes alone until {@link Access#open} lets it go
     * @param owner the operation that it belongs to
     */
    public Access access(Footprint footprint, Access.Kind kind, boolean gated, Object owner) throws Refusal {
        if (closed) {
            throw new IllegalStateException(
                    "the lease is closed, or its pool has retired; start operations before that");
        }
        Access access = new Access(this, footprint, kind, gated, owner);
        ledger.enter(access);
        accesses.add(access);
        if (kind == Access.Kind.DECLARED_WRITE) {
            declared.add(access);
        }
        return access;
    }

    public void close() {
        if (!closed) {
            closed = true;
            releaseIfSettled();
        }
    }

    Set<Access> accessSet() {
        return accesses;
    }

    boolean declaresWriteTo(Footprint footprint) {
        return !declared.isEmpty() && declared.stream().map(Access::footprint).anyMatch(footprint.overlap());
    }

    void quarantine(Access access) {
        ledger.quarantine(access);
    }

    void settle(Access access) {
        accesses.remove(access);
        ledger.leave(access);
        boolean wasDeclared = declared.remove(access);
        releaseIfSettled();
        if (wasDeclared) {
            accesses().forEach(Access::openIfClear);
        }
    }

    private void releaseIfSettled() {
        if (closed && accesses.isEmpty()) {
            ledger.release(this);
            released.run();
        }
    }
}
