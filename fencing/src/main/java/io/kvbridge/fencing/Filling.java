package io.kvbridge.fencing;

import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * Which bytes of one part of a write grant are filled, or being filled. A filled byte is never written again, and the
 * range of a failed copy reopens once that copy has settled. Footprints count positions within the part.
 */
public final class Filling {
    /** Bounds the memory that writers can tie up with fills of less than whole blocks. */
    public static final int MAX_OPEN_OR_PARTIAL_FILLS = 1 << 16;

    private final BitSet fullBlocks = new BitSet();
    private final Tally touched;
    private final Set<Fill> fills = new LinkedHashSet<>();
    private final long bytesPerBlock;
    private long missingBytes;

    public Filling(int blocks, long totalBytes) {
        touched = new Tally(blocks);
        bytesPerBlock = blocks == 0 ? 0 : totalBytes / blocks;
        missingBytes = totalBytes;
    }

    public boolean full() {
        return missingBytes == 0;
    }

    public boolean atLimit() {
        return fills.size() >= MAX_OPEN_OR_PARTIAL_FILLS;
    }

    /** Reserves a range of {@code bytes} bytes for one copy. */
    public Fill reserve(Footprint footprint, long bytes) throws Refusal {
        refuseOverlap(footprint);
        Fill fill = new Fill(footprint, bytes);
        fills.add(fill);
        touched.add(footprint.blocks());
        return fill;
    }

    private void refuseOverlap(Footprint footprint) throws Refusal {
        if (footprint.blocks().anyIn(fullBlocks)
                || (touched.touchesAny(footprint.blocks())
                        && fills.stream().map(fill -> fill.footprint).anyMatch(footprint.overlap()))) {
            throw new Refusal("some of " + footprint + " of the grant are filled, or being filled");
        }
    }

    /** One copy's reservation. It is settled once. */
    public final class Fill {
        private final Footprint footprint;
        private final long bytes;

        private Fill(Footprint footprint, long bytes) {
            this.footprint = footprint;
            this.bytes = bytes;
        }

        /** The copy has settled: its range is filled if it was confirmed, and otherwise reopens. */
        public void settle(boolean confirmed) {
            Indices blocks = footprint.blocks();
            if (confirmed) {
                missingBytes -= bytes;
                if (bytes != bytesPerBlock * blocks.size()) {
                    return;
                }
                blocks.addTo(fullBlocks);
            }
            fills.remove(this);
            touched.remove(blocks);
        }
    }
}
