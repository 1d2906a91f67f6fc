package io.kvbridge.internal.wire;

import io.kvbridge.fencing.Footprint;
import org.jspecify.annotations.Nullable;

/**
 * The positions within a part of a grant that a copy names. Wrong positions refuse that one copy, and do not close its
 * connection.
 *
 * @param footprint null if the peer's positions could lie in no grant
 * @param fault what is wrong with them then
 */
public record Positions(@Nullable Footprint footprint, String fault) {
    public static Positions of(Footprint footprint) {
        return new Positions(footprint, "");
    }

    /** Returns the positions, or throws {@link IllegalArgumentException} unless they lie within these counts. */
    public Footprint within(int blocks, int planes) {
        Footprint positions = checked();
        positions.blocks().requireBelow(blocks, "block position");
        positions.planes().requireBelow(planes, "plane position");
        return positions;
    }

    Footprint checked() {
        if (footprint == null) {
            throw new IllegalArgumentException(fault);
        }
        return footprint;
    }
}
