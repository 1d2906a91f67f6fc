package io.kvbridge.kv.internal;

import io.kvbridge.Slice;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * One copy of the bridge, before it is tied to a lease or a grant.
 *
 * @param layer the only layer that it covers, or {@link RankShape#ALL_LAYERS}
 * @param layers every layer that it covers
 */
public record Copy(End from, End to, int layer, Set<Integer> layers) {
    /**
     * The same runs in some blocks of some planes.
     *
     * @param planes positions among the group's planes
     * @param blocks positions in the group's block table, rising
     */
    public record End(
            int group, List<Integer> planes, List<Integer> blocks, long offset, long length, long stride, long count) {
        /**
         * Takes this end out of a slice of whole blocks.
         *
         * @param held the group's planes that the slice has, rising
         * @param firstBlock the position in the block table of the slice's first block
         */
        public <S extends Slice<S>> S in(S slice, List<Integer> held, int firstBlock) {
            int[] planePositions = new int[planes.size()];
            for (int i = 0; i < planePositions.length; i++) {
                planePositions[i] = Collections.binarySearch(held, planes.get(i));
            }
            S narrowed = withPlanes(withBlocks(slice, firstBlock), planePositions);
            return takesWholeBlocksOf(narrowed) ? narrowed : narrowed.bytes(offset, length, stride, count);
        }

        private <S extends Slice<S>> S withBlocks(S slice, int firstBlock) {
            if (blocks.getLast() - blocks.getFirst() + 1 == blocks.size()) {
                return slice.blockRange(blocks.getFirst() - firstBlock, blocks.getLast() + 1 - firstBlock);
            }
            return slice.blocks(
                    blocks.stream().mapToInt(block -> block - firstBlock).toArray());
        }

        private boolean takesWholeBlocksOf(Slice<?> slice) {
            boolean whole = offset == 0 && (count == 1 || stride == length);
            for (int plane = 0; whole && plane < slice.planeCount(); plane++) {
                whole = slice.blockBytes(plane) == length * count;
            }
            return whole;
        }
    }

    static Copy of(Strand strand, List<Integer> fromBlocks, List<Integer> toBlocks, Box box) {
        Box.Loop loop = box.loops().getFirst();
        Strand.Ends ends = strand.ends;
        return new Copy(
                new End(
                        ends.fromGroup(),
                        strand.fromPlanes,
                        fromBlocks,
                        box.from(),
                        box.length(),
                        loop.fromStride(),
                        loop.count()),
                new End(
                        ends.toGroup(),
                        strand.toPlanes,
                        toBlocks,
                        box.to(),
                        box.length(),
                        loop.toStride(),
                        loop.count()),
                ends.layer(),
                strand.layers);
    }

    /** As {@link Slice#planes}, but as a range where it is one: the bridge checks and sends a range for less. */
    public static <S extends Slice<S>> S withPlanes(S slice, int[] positions) {
        for (int i = 1; i < positions.length; i++) {
            if (positions[i] != positions[0] + i) {
                return slice.planes(positions);
            }
        }
        return slice.planeRange(positions[0], positions[0] + positions.length);
    }
}
