package io.kvbridge.internal.value;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Part;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Stripes;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class SelectionTest {
    private static final int BLOCK_BYTES = 48;

    /** Narrows a part again and again, and plain lists of numbers beside it. */
    @Property(tries = 3000, seed = "1")
    void narrowingCountsPositionsWithinTheSliceBefore(@ForAll long seed) {
        Random random = new Random(seed);
        long[] planeBytes = new long[5];
        Arrays.fill(planeBytes, BLOCK_BYTES);
        Part part = GrantPart.whole(new GrantId(1, 2), 0, 7, planeBytes);
        int[] blocks = IntStream.range(0, 7).toArray();
        int[] planes = IntStream.range(0, 5).toArray();
        int[] bytes = IntStream.range(0, BLOCK_BYTES).toArray();
        for (int step = 0; step < 5; step++) {
            int axis = random.nextInt(3);
            if (axis < 2) {
                int size = axis == 0 ? blocks.length : planes.length;
                int from = random.nextInt(size);
                boolean range = random.nextBoolean();
                int[] at = (range
                                ? IntStream.range(from, size)
                                : random.ints(size, 0, size).distinct())
                        .toArray();
                if (axis == 0) {
                    part = range ? part.blockRange(from, size) : part.blocks(at);
                    blocks = pick(blocks, at);
                } else {
                    part = range ? part.planeRange(from, size) : part.planes(at);
                    planes = pick(planes, at);
                }
            } else {
                int length = random.nextInt(1, 9);
                Stripes inner =
                        new Stripes(random.nextInt(9), length, length + random.nextInt(9), random.nextInt(1, 5));
                try {
                    part = part.bytes(inner.offset(), inner.length(), inner.stride(), inner.count());
                    bytes = pick(bytes, positions(inner));
                } catch (IllegalArgumentException refused) {
                    assertTrue(
                            inner.end() > bytes.length || refused.getMessage().contains("cuts across"));
                }
            }
            Footprint footprint = ((GrantPart) part).footprint();
            assertArrayEquals(blocks, footprint.blocks().toArray());
            assertArrayEquals(planes, footprint.planes().toArray());
            assertArrayEquals(
                    bytes,
                    positions(footprint.bytes().isWhole() ? Stripes.contiguous(0, BLOCK_BYTES) : footprint.bytes()));
            assertEquals((long) blocks.length * planes.length * bytes.length, part.totalBytes());
        }
    }

    private static int[] pick(int[] values, int[] positions) {
        return Arrays.stream(positions).map(at -> values[at]).toArray();
    }

    private static int[] positions(Stripes range) {
        return LongStream.range(0, range.count())
                .flatMap(run -> LongStream.range(0, range.length()).map(i -> range.offset() + run * range.stride() + i))
                .mapToInt(Math::toIntExact)
                .toArray();
    }
}
