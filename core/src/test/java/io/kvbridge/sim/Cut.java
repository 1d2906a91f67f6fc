package io.kvbridge.sim;

import io.kvbridge.Slice;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Some blocks, some planes and a strided range of each, as plain numbers. */
@SuppressWarnings("ArrayRecordComponent") // never compared
record Cut(int[] blocks, int[] planes, int offset, int length, int stride, int count) {
    /** All of a slice with this shape. */
    static Cut whole(int blocks, int planes, int bytes) {
        return new Cut(
                IntStream.range(0, blocks).toArray(), IntStream.range(0, planes).toArray(), 0, bytes, bytes, 1);
    }

    /** These blocks of a pool, and planes and bytes that are chosen by chance. */
    static Cut inPool(World world, int[] blocks, int planes, int bytes) {
        int[] chosen = Arrays.copyOf(world.shuffled(world.conditions.planes), planes);
        int spare = world.conditions.blockBytes - bytes;
        int count = world.between(1, 4);
        if (bytes % count != 0 || spare < count) {
            return new Cut(blocks, chosen, world.between(0, spare), bytes, bytes, 1);
        }
        int gap = world.between(1, spare / count);
        return new Cut(blocks, chosen, world.between(0, gap), bytes / count, bytes / count + gap, count);
    }

    int bytesPerBlock() {
        return length * count;
    }

    /** Splits the part that this cut was granted as into one or two pieces, by position. */
    List<Cut> pieces(World world) {
        int bytes = bytesPerBlock();
        Cut all = whole(blocks.length, planes.length, bytes);
        int axis = world.between(0, 3);
        if (axis == 0 && blocks.length > 1) {
            int[] order = world.shuffled(blocks.length);
            return List.of(
                    new Cut(Arrays.copyOf(order, 1), all.planes, 0, bytes, bytes, 1),
                    new Cut(Arrays.copyOfRange(order, 1, order.length), all.planes, 0, bytes, bytes, 1));
        }
        if (axis == 1 && planes.length > 1) {
            int[] order = world.shuffled(planes.length);
            return List.of(
                    new Cut(all.blocks, Arrays.copyOf(order, 1), 0, bytes, bytes, 1),
                    new Cut(all.blocks, Arrays.copyOfRange(order, 1, order.length), 0, bytes, bytes, 1));
        }
        if (axis == 2 && bytes > 1) {
            int first = count > 1 ? length : world.between(1, bytes - 1);
            return List.of(
                    new Cut(all.blocks, all.planes, 0, first, first, 1),
                    new Cut(all.blocks, all.planes, first, bytes - first, bytes - first, 1));
        }
        return List.of(all);
    }

    <S extends Slice<S>> S of(S slice) {
        return withinBlocks(slice.blocks(blocks));
    }

    /** As {@link #of}, for a slice that has the right blocks already. */
    <S extends Slice<S>> S withinBlocks(S slice) {
        S narrowed = slice.planes(planes);
        return narrowed.blockBytes(0) == bytesPerBlock() ? narrowed : narrowed.bytes(offset, length, stride, count);
    }

    /** Where its bytes lie, in a copy's order, among planes of this many blocks that are this far apart. */
    int[] positions(int blocksPerPlane, int blockStride) {
        int[] positions = new int[planes.length * blocks.length * bytesPerBlock()];
        int next = 0;
        for (int plane : planes) {
            for (int block : blocks) {
                for (int i = 0; i < bytesPerBlock(); i++) {
                    positions[next++] =
                            (plane * blocksPerPlane + block) * blockStride + offset + i / length * stride + i % length;
                }
            }
        }
        return positions;
    }
}
