package io.kvbridge.fencing;

import java.util.function.Predicate;

/** The bytes that an access touches: the same range of some blocks of some planes. */
public record Footprint(Indices blocks, Indices planes, Stripes bytes) {
    /** A test for a common byte, to be put to many other footprints. */
    Predicate<Footprint> overlap() {
        Predicate<Indices> samePlane = planes.intersection();
        Predicate<Indices> sameBlock = blocks.intersection();
        return other -> samePlane.test(other.planes) && bytes.overlaps(other.bytes) && sameBlock.test(other.blocks);
    }

    @Override
    public String toString() {
        return bytes + " of blocks " + blocks + " in planes " + planes;
    }
}
