package io.kvbridge.fencing;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One operation's right to read or write some bytes of a hold, until it settles.
 *
 * @param <O> what it belongs to
 */
public final class Access<O> extends Usage {
    public enum Kind {
        READ,
        WRITE,
        /** The engine's own write. An access that is still behind a gate may overlap it, and then waits for it. */
        DECLARED_WRITE
    }

    private final Hold<O> hold;
    private final boolean declared;
    private final O owner;

    /** Of a declared write, the accesses whose gates have opened and that wait for it. */
    private final Set<Access<O>> waiting;

    private boolean gated;
    private @Nullable Runnable whenOpen;
    private @Nullable Access<O> awaited;
    private boolean quarantined;
    private boolean settled;

    Access(Hold<O> hold, Footprint footprint, Kind kind, boolean gated, O owner) {
        super(footprint, kind != Kind.READ);
        this.hold = hold;
        this.gated = gated;
        this.owner = owner;
        declared = kind == Kind.DECLARED_WRITE;
        waiting = declared ? new LinkedHashSet<>() : Set.of();
    }

    public Hold<O> hold() {
        return hold;
    }

    public O owner() {
        return owner;
    }

    public boolean gated() {
        return gated;
    }

    public boolean quarantined() {
        return quarantined;
    }

    /** The gate has opened: runs {@code then} once the declared writes that overlap this access are over too. */
    public void open(Runnable then) {
        whenOpen = then;
        openIfClear();
    }

    private void openIfClear() {
        Runnable then = whenOpen;
        if (then == null || settled) {
            return;
        }
        awaited = hold.ledger.declaredWriteOver(footprint());
        if (awaited != null) {
            awaited.waiting.add(this);
        } else {
            whenOpen = null;
            gated = false;
            then.run();
        }
    }

    /** Keeps the blocks from being claimed until {@link #settle}. */
    public void quarantine() {
        if (!settled && !quarantined) {
            quarantined = true;
            hold.ledger.countQuarantined();
        }
    }

    /** Nothing can touch the bytes through this access any more. A second call does nothing. */
    public void settle() {
        if (settled) {
            return;
        }
        settled = true;
        if (awaited != null) {
            awaited.waiting.remove(this);
        }
        hold.settle(this);
        if (declared) {
            List.copyOf(waiting).forEach(Access::openIfClear);
            waiting.clear();
        }
    }

    boolean declared() {
        return declared;
    }

    /** Whether the two must not share a byte. */
    boolean excludes(Access<O> other) {
        return (writes() || other.writes()) && !waitsFor(other) && !other.waitsFor(this);
    }

    /**
     * A read may wait for any lease's write, so that requests can share a prefix which is still being computed.
     */
    private boolean waitsFor(Access<O> other) {
        return gated && other.declared && (!writes() || other.hold.equals(hold));
    }

    @Override
    public String toString() {
        return (writes() ? "write to " : "read of ") + footprint() + " by " + owner;
    }
}
