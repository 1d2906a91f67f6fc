package io.kvbridge.fencing;

/** Some bytes that are being read or written, as a {@link UsageIndex} keeps them. */
abstract class Usage {
    private final Footprint footprint;
    private final boolean writes;

    /** Its position in its group's list, so that it leaves that list in constant time. */
    int slot;

    Usage(Footprint footprint, boolean writes) {
        this.footprint = footprint;
        this.writes = writes;
    }

    public final Footprint footprint() {
        return footprint;
    }

    public final boolean writes() {
        return writes;
    }
}
