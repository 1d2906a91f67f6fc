package io.kvbridge.fencing;

import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

/** Which bytes of a partly filled block are filled. Ranges that lie side by side merge into one. */
final class Coverage {
    private final BitSet wholePlanes = new BitSet();
    private final Map<BitSet, Ranges> rangesByPlanes = new LinkedHashMap<>();
    private long bytes;
    private int rangeCount;

    /** How many blocks are filled alike, and share this record. */
    int blocks;

    Coverage copy() {
        Coverage copy = new Coverage();
        copy.wholePlanes.or(wholePlanes);
        rangesByPlanes.forEach((planes, ranges) -> copy.rangesByPlanes.put(planes, ranges.copy()));
        copy.bytes = bytes;
        copy.rangeCount = rangeCount;
        return copy;
    }

    /** The filled bytes of one block, over all its planes. */
    long bytes() {
        return bytes;
    }

    /** How many ranges it keeps that could not be merged. */
    int rangeCount() {
        return rangeCount;
    }

    boolean overlaps(BitSet planes, Stripes range) {
        if (wholePlanes.intersects(planes)) {
            return true;
        }
        for (Map.Entry<BitSet, Ranges> filled : rangesByPlanes.entrySet()) {
            if (filled.getKey().intersects(planes) && filled.getValue().overlaps(range)) {
                return true;
            }
        }
        return false;
    }

    /** Adds a range that overlaps nothing. It keeps {@code planes}, which must not change afterwards. */
    void add(BitSet planes, Stripes range, long addedBytes) {
        bytes += addedBytes;
        if (range.isWhole()) {
            wholePlanes.or(planes);
            return;
        }
        Ranges ranges = rangesByPlanes.computeIfAbsent(planes, _ -> new Ranges());
        rangeCount -= ranges.byOffset.size();
        ranges.add(range);
        rangeCount += ranges.byOffset.size();
    }

    /** Byte ranges that share no byte. */
    private static final class Ranges {
        final TreeMap<Long, Stripes> byOffset = new TreeMap<>();

        /** The longest distance from the first byte to the last of any range that has gaps. */
        private long longestStridedSpan;

        Ranges copy() {
            Ranges copy = new Ranges();
            copy.byOffset.putAll(byOffset);
            copy.longestStridedSpan = longestStridedSpan;
            return copy;
        }

        boolean overlaps(Stripes range) {
            // Of the ranges that start earlier, only the nearest can reach this far, or else one with gaps.
            Long nearest = byOffset.floorKey(range.offset());
            long from = Math.min(nearest == null ? 0 : nearest, range.offset() - longestStridedSpan);
            return byOffset.subMap(from, range.end()).values().stream().anyMatch(range::overlaps);
        }

        void add(Stripes range) {
            Map.Entry<Long, Stripes> before = byOffset.lowerEntry(range.offset());
            Stripes joined = before == null ? null : before.getValue().followedBy(range);
            Stripes merged = joined == null ? range : joined;
            Map.Entry<Long, Stripes> after = byOffset.higherEntry(merged.offset());
            joined = after == null ? null : merged.followedBy(after.getValue());
            if (after != null && joined != null) {
                byOffset.remove(after.getKey());
                merged = joined;
            }
            byOffset.put(merged.offset(), merged);
            if (merged.count() > 1) {
                longestStridedSpan = Math.max(longestStridedSpan, merged.end() - merged.offset());
            }
        }
    }
}
