package io.kvbridge.fencing;

import java.util.BitSet;
import java.util.List;
import java.util.Random;

/** Footprints by chance, and the plain set of bytes that each stands for. */
final class Bytes {
    static final int PLANES = 2;
    static final int PER_BLOCK = 6;

    private Bytes() {}

    /** At least one of the numbers below {@code bound}. */
    static Indices some(Random random, int bound) {
        int from = random.nextInt(bound);
        return random.nextBoolean()
                ? Indices.range(from, random.nextInt(from, Math.min(bound, from + 3)) + 1, bound, "")
                : Indices.of(random.ints(3, 0, bound).distinct().toArray(), bound, "");
    }

    static Footprint within(Random random, Indices blocks) {
        List<Stripes> ranges = List.of(
                Stripes.WHOLE,
                Stripes.contiguous(0, 3),
                Stripes.contiguous(3, 3),
                new Stripes(0, 1, 2, 3),
                new Stripes(1, 1, 2, 3));
        return new Footprint(
                blocks.select(some(random, blocks.size())), some(random, PLANES), ranges.get(random.nextInt(5)));
    }

    static BitSet of(Footprint footprint) {
        Stripes range = footprint.bytes();
        BitSet bytes = new BitSet();
        for (int block : footprint.blocks().toArray()) {
            for (int plane : footprint.planes().toArray()) {
                for (int at = (int) range.offset(); at < Math.min(PER_BLOCK, range.end()); at++) {
                    bytes.set(
                            (block * PLANES + plane) * PER_BLOCK + at,
                            (at - range.offset()) % range.stride() < range.length());
                }
            }
        }
        return bytes;
    }
}
