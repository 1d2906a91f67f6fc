package io.kvbridge.fencing;

import java.util.function.Predicate;

/** The bytes that an access touches: the same range of some blocks of some planes. */
public record Footprint(Indices blocks, Indices planes, Stripes bytes) {
    /** A test of whether another footprint would share a byte with this one, in a block that both have. */
    Predicate<Footprint> overlapWithinBlock() {
        Predicate<Indices> samePlane = planes.intersection();
        return other -> samePlane.test(other.planes) && bytes.overlaps(other.bytes);
    }

    @Override
    public String toString() {
        return bytes + " of blocks " + blocks + " in planes " + planes;
    }
}
