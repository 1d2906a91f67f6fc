package io.kvbridge.kv.internal;

import java.util.List;

/**
 * The values of a {@link Field} that lie in one plane. A field has several pieces only if one of its axes lies outside
 * the block, as in {@code [head][block][token]}.
 *
 * @param plane the position among the group's planes
 * @param offset where the first value lies in each block of that plane, in bytes
 * @param axes the levels that vary within the piece
 * @param fixed the levels that do not
 */
public record Piece(int plane, long offset, List<Axis> axes, List<Fixed> fixed) {
    static final long ABSENT = -1;

    /** The piece holds only this position of a level. */
    public record Fixed(Axis axis, int position) {}

    /** How many bytes an index along an axis adds to the offset; {@link #ABSENT} if it lies in another piece. */
    long offsetOf(String axis, int index) {
        for (Fixed level : fixed) {
            if (level.axis().name().equals(axis) && level.axis().position(index) != level.position()) {
                return ABSENT;
            }
        }
        long bytes = 0;
        for (Axis level : axes) {
            bytes += level.name().equals(axis) ? level.position(index) * level.stride() : 0;
        }
        return bytes;
    }

    /** The same piece, wherever it lies. Pieces of different layers are then equal, and share their arithmetic. */
    Piece inAnyPlane() {
        return new Piece(0, offset, axes, fixed);
    }
}
