package io.kvbridge;

/**
 * Some blocks, some planes, and the same byte range of each. Immutable: narrowing returns a new slice, and counts
 * positions from 0 within this one, not by the pool's block ids. Both ends of a copy must have the same shape: as many
 * blocks, as many planes, and as many bytes in each.
 *
 * @param <S> the kind of slice
 */
public interface Slice<S extends Slice<S>> {
    /** The blocks at these positions, in this order. */
    S blocks(int... positions);

    /** The blocks from position {@code from} up to, but without, {@code to}. */
    S blockRange(int from, int to);

    /** The planes at these positions, in this order. */
    S planes(int... positions);

    /** The planes from position {@code from} up to, but without, {@code to}. */
    S planeRange(int from, int to);

    /** One run of bytes in each block of each plane. */
    default S bytes(long offset, long length) {
        return bytes(offset, length, length, 1);
    }

    /** {@code count} runs of {@code length} bytes, {@code stride} apart: for instance some heads of each token. */
    S bytes(long offset, long length, long stride, long count);

    /** How many blocks this slice has. */
    int blockCount();

    /** How many planes this slice has. */
    int planeCount();

    /** The bytes that this slice takes from each block of the plane at this position. */
    long blockBytes(int plane);

    /** What a copy of this slice moves. */
    long totalBytes();
}
