package io.kvbridge.fencing;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class StripesTest {
    @Provide
    Arbitrary<Stripes> stripes() {
        return Combinators.combine(
                        Arbitraries.longs().between(0, 90),
                        Arbitraries.longs().between(0, 6),
                        Arbitraries.longs().between(0, 60),
                        Arbitraries.longs().between(0, 20))
                .as((offset, length, gap, count) -> new Stripes(offset, length, length + gap, count));
    }

    private static long[] positions(Stripes range) {
        return LongStream.range(0, range.bytes())
                .map(i -> range.offset() + i / range.length() * range.stride() + i % range.length())
                .toArray();
    }

    @Property(tries = 50_000, seed = "1")
    void overlapAgreesWithComparingEveryByte(@ForAll("stripes") Stripes a, @ForAll("stripes") Stripes b) {
        long[] others = positions(b);
        assertEquals(Arrays.stream(positions(a)).anyMatch(at -> Arrays.binarySearch(others, at) >= 0), a.overlaps(b));
    }

    @Property(tries = 50_000, seed = "2")
    void aSelectionIsRefusedOrExact(@ForAll("stripes") Stripes outer, @ForAll("stripes") Stripes inner) {
        long[] all = positions(outer);
        Stripes selected;
        try {
            selected = outer.select(inner);
        } catch (IllegalArgumentException refused) {
            assertTrue(inner.end() > all.length || outer.count() > 1);
            return;
        }
        assertArrayEquals(Arrays.stream(positions(inner)).map(i -> all[(int) i]).toArray(), positions(selected));
    }

    @Test
    void interleavedRangesOfATrillionRunsAreToldApart() {
        Stripes even = new Stripes(0, 128, 256, 1L << 40);
        assertFalse(even.overlaps(new Stripes(128, 128, 512, 1L << 39)));
        assertTrue(even.overlaps(new Stripes(128, 1, 257, 1L << 39)));
    }

    @Test
    void aRangeThatWouldOverflowIsRefused() {
        assertThrows(IllegalArgumentException.class, () -> new Stripes(1, 2, Long.MAX_VALUE, 3));
        assertThrows(IllegalArgumentException.class, () -> new Stripes(Long.MAX_VALUE, 2, 2, 1));
    }
}
