package io.kvbridge.fencing;

/**
 * Which bytes of one part of a write grant are filled, or being filled. A filled byte is never written again, and the
 * range of a failed copy reopens once that copy has settled. Footprints count positions within the part, and none is
 * empty.
 */
public final class Filling {
    /** Bounds the memory that writers can tie up by filling ranges that do not lie side by side. */
    public static final int MAX_SEPARATE_RANGES = 1 << 18;

    private final UsageIndex<Fill> inFlight;
    private final FilledBytes filled;
    private long missingBytes;

    public Filling(int blocks, long totalBytes) {
        inFlight = new UsageIndex<>(blocks);
        filled = new FilledBytes(blocks, blocks == 0 ? 0 : totalBytes / blocks);
        missingBytes = totalBytes;
    }

    public boolean full() {
        return missingBytes == 0;
    }

    public boolean atLimit() {
        return filled.rangeCount() >= MAX_SEPARATE_RANGES;
    }

    /** Reserves a range of {@code bytes} bytes for one copy. */
    public Fill reserve(Footprint footprint, long bytes) throws Refusal {
        refuseOverlap(footprint);
        Fill fill = new Fill(footprint, bytes);
        inFlight.add(fill);
        return fill;
    }

    private void refuseOverlap(Footprint footprint) throws Refusal {
        if (filled.overlaps(footprint) || inFlight.findOverlap(footprint, false, _ -> true) != null) {
            throw new Refusal("some of " + footprint + " of the grant are filled, or being filled");
        }
    }

    /** One copy's reservation. It is settled once. */
    public final class Fill extends Usage {
        private final long bytes;

        private Fill(Footprint footprint, long bytes) {
            super(footprint, true);
            this.bytes = bytes;
        }

        /** The copy has settled: its range is filled if it was confirmed, and otherwise reopens. */
        public void settle(boolean confirmed) {
            inFlight.remove(this);
            if (confirmed) {
                missingBytes -= bytes;
                Invariant.check(missingBytes >= 0, "no byte is filled twice");
                filled.add(footprint(), bytes / footprint().blocks().size());
            }
        }
    }
}
