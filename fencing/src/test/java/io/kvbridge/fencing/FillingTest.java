package io.kvbridge.fencing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class FillingTest {
    private record Open(Filling.Fill fill, BitSet bytes) {}

    @Example
    void onlyRangesWithGapsBetweenThemCountAgainstTheLimit() throws Refusal {
        int limit = Filling.MAX_SEPARATE_RANGES;
        assertFalse(fillBytes(limit, 1).atLimit());
        assertFalse(fillBytes(limit, -1).atLimit());
        assertFalse(fillBytes(limit - 1, 2).atLimit());
        assertTrue(fillBytes(limit, 2).atLimit());
    }

    /** Fills single bytes of one large block, each this far from the last. */
    private static Filling fillBytes(int count, int step) throws Refusal {
        Filling filling = new Filling(1, 1 << 24);
        Indices only = Indices.range(0, 1, 1, "");
        for (int i = 0; i < count; i++) {
            Stripes range = Stripes.contiguous((1 << 23) + (long) i * step, 1);
            filling.reserve(new Footprint(only, only, range), 1).settle(true);
        }
        return filling;
    }

    @Property(tries = 1000, seed = "1")
    void eachByteIsFilledOnceAndAFailedRangeReopens(@ForAll long seed) {
        Random random = new Random(seed);
        int blocks = random.nextInt(1, 4);
        int totalBytes = blocks * Bytes.PLANES * Bytes.PER_BLOCK;
        Filling filling = new Filling(blocks, totalBytes);
        BitSet filled = new BitSet();
        List<Open> open = new ArrayList<>();
        for (int step = 0; step < 80; step++) {
            if (open.isEmpty() || random.nextBoolean()) {
                Footprint footprint = Bytes.within(random, Indices.range(0, blocks, blocks, ""));
                BitSet bytes = Bytes.of(footprint);
                boolean taken =
                        filled.intersects(bytes) || open.stream().anyMatch(other -> other.bytes.intersects(bytes));
                try {
                    open.add(new Open(filling.reserve(footprint, bytes.cardinality()), bytes));
                    assertFalse(taken);
                } catch (Refusal refusal) {
                    assertTrue(taken);
                }
            } else {
                Open settling = open.remove(random.nextInt(open.size()));
                boolean confirmed = random.nextBoolean();
                settling.fill.settle(confirmed);
                filled.or(confirmed ? settling.bytes : filled);
            }
            assertEquals(filled.cardinality() == totalBytes, filling.full());
        }
    }
}
