package io.kvbridge.fencing;

import org.jspecify.annotations.Nullable;

/** One operation's right to read or write some bytes of a hold, until it settles. */
public final class Access {
    public enum Kind {
        READ,
        WRITE,
        /** The engine's own write, which may overlap an access of its lease that is still behind a gate. */
        DECLARED_WRITE
    }

    private final Hold hold;
    private final Footprint footprint;
    private final Kind kind;
    private final Object owner;
    private boolean gated;
    private @Nullable Runnable whenOpen;
    private boolean quarantined;
    private boolean settled;

    Access(Hold hold, Footprint footprint, Kind kind, boolean gated, Object owner) {
        this.hold = hold;
        this.footprint = footprint;
        this.kind = kind;
        this.gated = gated;
        this.owner = owner;
    }

    public Hold hold() {
        return hold;
    }

    public Footprint footprint() {
        return footprint;
    }

    public Object owner() {
        return owner;
    }

    public boolean writes() {
        return kind != Kind.READ;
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

    /** Keeps the blocks from being claimed until {@link #settle}. */
    public void quarantine() {
        if (!settled && !quarantined) {
            quarantined = true;
            hold.quarantine(this);
        }
    }

    /** Nothing can touch the bytes through this access any more. A second call does nothing. */
    public void settle() {
        if (!settled) {
            settled = true;
            hold.settle(this);
        }
    }

    void openIfClear() {
        Runnable then = whenOpen;
        if (then != null && !settled && !hold.declaresWriteTo(footprint)) {
            whenOpen = null;
            gated = false;
            then.run();
        }
    }

    /** Whether the two must not share a byte. */
    boolean excludes(Access other) {
        return (writes() || other.writes()) && !waitsFor(other) && !other.waitsFor(this);
    }

    private boolean waitsFor(Access other) {
        return gated && other.kind == Kind.DECLARED_WRITE && other.hold.equals(hold);
    }

    @Override
    public String toString() {
        return (writes() ? "write to " : "read of ") + footprint + " by " + owner;
    }
}
