package io.kvbridge.fencing;

import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of one part of a write grant that are filled for good. Blocks that were filled alike share one
 * record.
 */
final class FilledBytes {
    private final int blockCount;
    private final long bytesPerBlock;
    private final BitSet fullBlocks;

    /** The record of every block that is not full, for as long as each partial fill has named all the blocks. */
    private final Coverage common = new Coverage();

    private @Nullable Coverage @Nullable [] byBlock;
    private long rangeCount;

    FilledBytes(int blockCount, long bytesPerBlock) {
        this.blockCount = blockCount;
        this.bytesPerBlock = bytesPerBlock;
        fullBlocks = new BitSet(blockCount);
        common.blocks = blockCount;
    }

    /** How many ranges are kept that could not be merged, which is what its memory follows. */
    long rangeCount() {
        return rangeCount;
    }

    boolean overlaps(Footprint footprint) {
        if (footprint.blocks().anyIn(fullBlocks)) {
            return true;
        }
        if (byBlock == null && common.bytes() == 0) {
            return false;
        }
        BitSet planes = planesOf(footprint);
        return coveragesOf(footprint.blocks()).keySet().stream()
                .anyMatch(coverage -> coverage.overlaps(planes, footprint.bytes()));
    }

    /** Adds a footprint that overlaps nothing, and has this many bytes in each of its blocks. */
    void add(Footprint footprint, long bytesInBlock) {
        Indices blocks = footprint.blocks();
        if (bytesInBlock == bytesPerBlock) {
            blocks.addTo(fullBlocks);
            return;
        }
        if (byBlock == null && blocks.size() < blockCount) {
            byBlock = new Coverage[blockCount];
            Arrays.fill(byBlock, common);
        }
        BitSet planes = planesOf(footprint);
        Map<Coverage, Coverage> successors = new HashMap<>();
        coveragesOf(blocks).forEach((before, named) -> {
            Coverage after = named[0] == before.blocks ? before : split(before, named[0]);
            rangeCount -= after.rangeCount();
            after.add(planes, footprint.bytes(), bytesInBlock);
            rangeCount += after.bytes() == bytesPerBlock ? 0 : after.rangeCount();
            successors.put(before, after);
        });
        if (byBlock != null) {
            replace(byBlock, blocks, successors);
        }
    }

    private Coverage split(Coverage shared, int blocks) {
        Coverage own = shared.copy();
        own.blocks = blocks;
        shared.blocks -= blocks;
        rangeCount += own.rangeCount();
        return own;
    }

    private void replace(@Nullable Coverage[] coverages, Indices blocks, Map<Coverage, Coverage> successors) {
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            Coverage after = Objects.requireNonNull(successors.get(coverages[block]));
            boolean full = after.bytes() == bytesPerBlock;
            fullBlocks.set(block, full);
            coverages[block] = full ? null : after;
        }
    }

    /** The records of some blocks that are not full, each with the number of those blocks that have it. */
    private Map<Coverage, int[]> coveragesOf(Indices blocks) {
        if (byBlock == null) {
            return Map.of(common, new int[] {blocks.size()});
        }
        Map<Coverage, int[]> counts = new HashMap<>();
        for (int i = 0; i < blocks.size(); i++) {
            counts.computeIfAbsent(Objects.requireNonNull(byBlock[blocks.get(i)]), _ -> new int[1])[0]++;
        }
        return counts;
    }

    private static BitSet planesOf(Footprint footprint) {
        BitSet planes = new BitSet();
        footprint.planes().addTo(planes);
        return planes;
    }
}
