package io.kvbridge.internal.value;

import io.kvbridge.Slice;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The arithmetic of views and parts.
 *
 * @param <S> the kind of slice
 */
public abstract class Selection<S extends Slice<S>> implements Slice<S> {
    private final Footprint footprint;
    /** The length of a whole block in each of the planes that the footprint counts in. */
    private final long[] planeBytes;

    protected Selection(Footprint footprint, long[] planeBytes) {
        this.footprint = footprint;
        this.planeBytes = planeBytes;
    }

    protected abstract S with(Footprint narrowed, long[] samePlaneBytes);

    public final Footprint footprint() {
        return footprint;
    }

    @Override
    public final S blocks(int... positions) {
        return withBlocks(Indices.of(positions.clone(), blockCount(), "block position"));
    }

    @Override
    public final S blockRange(int from, int to) {
        return withBlocks(Indices.range(from, to, blockCount(), "block"));
    }

    @Override
    public final S planes(int... positions) {
        return withPlanes(Indices.of(positions.clone(), planeCount(), "plane position"));
    }

    @Override
    public final S planeRange(int from, int to) {
        return withPlanes(Indices.range(from, to, planeCount(), "plane"));
    }

    @Override
    public final S bytes(long offset, long length, long stride, long count) {
        Stripes inner = new Stripes(offset, length, stride, count);
        requireFit(inner, footprint.planes());
        return with(
                new Footprint(
                        footprint.blocks(),
                        footprint.planes(),
                        footprint.bytes().select(inner)),
                planeBytes);
    }

    /** Narrows by all three at once. The positions are already checked against this slice's counts. */
    public final S select(Footprint positions) {
        Indices planes = footprint.planes().select(positions.planes());
        if (!positions.bytes().isWhole()) {
            requireFit(positions.bytes(), planes);
        }
        Indices blocks = footprint.blocks().select(positions.blocks());
        return with(new Footprint(blocks, planes, footprint.bytes().select(positions.bytes())), planeBytes);
    }

    private S withBlocks(Indices positions) {
        return with(
                new Footprint(footprint.blocks().select(positions), footprint.planes(), footprint.bytes()), planeBytes);
    }

    private S withPlanes(Indices positions) {
        return with(
                new Footprint(footprint.blocks(), footprint.planes().select(positions), footprint.bytes()), planeBytes);
    }

    private void requireFit(Stripes inner, Indices planes) {
        for (int i = 0; i < planes.size(); i++) {
            if (inner.end() > bytesIn(planes.get(i))) {
                throw new IllegalArgumentException(
                        inner + " would end at byte " + inner.end() + " of a block that has " + bytesIn(planes.get(i)));
            }
        }
    }

    private long bytesIn(int plane) {
        return footprint.bytes().isWhole()
                ? planeBytes[plane]
                : footprint.bytes().bytes();
    }

    @Override
    public final int blockCount() {
        return footprint.blocks().size();
    }

    @Override
    public final int planeCount() {
        return footprint.planes().size();
    }

    @Override
    public final long blockBytes(int plane) {
        return bytesIn(footprint.planes().get(Objects.checkIndex(plane, planeCount())));
    }

    @Override
    public final long totalBytes() {
        long perBlock = 0;
        for (int plane = 0; plane < planeCount(); plane++) {
            perBlock += blockBytes(plane);
        }
        return perBlock * blockCount();
    }

    /** Whether a copy between the two would pair every byte with its like. */
    public final boolean sameShape(Slice<?> other) {
        boolean same = blockCount() == other.blockCount() && planeCount() == other.planeCount();
        for (int plane = 0; same && plane < planeCount(); plane++) {
            same = blockBytes(plane) == other.blockBytes(plane);
        }
        return same;
    }

    public final void requireShapeOf(Slice<?> other) {
        if (!sameShape(other)) {
            throw new IllegalArgumentException(
                    "the two ends of a copy must have the same shape, but one is " + this + " and the other " + other);
        }
    }

    @Override
    public final String toString() {
        String lengths = IntStream.range(0, planeCount())
                .mapToObj(plane -> Long.toString(blockBytes(plane)))
                .distinct()
                .limit(8)
                .collect(Collectors.joining(" or "));
        return blockCount() + " blocks x " + planeCount() + " planes x " + (lengths.isEmpty() ? "0" : lengths)
                + " bytes";
    }
}
