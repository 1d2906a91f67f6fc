package io.kvbridge.spi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.kvbridge.internal.device.HostDevice;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** The build runs this twice: with native access, and so with raw copies, and without. */
class RunCopierTest {
    private static final int[] RUN_BYTES = {1, 7, 256, 1023, 1024, 8192, 8193, 300_000};

    /** Runs in one array, and the place in it of each of their bytes. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Scattered(Runs runs, MemorySegment all, int[] places) {
        static Scattered of(Random random, Arena arena, int blocks, int length, int count, boolean owned) {
            int gap = random.nextInt(2);
            int blockBytes = (length + gap) * count;
            int planeBytes = blockBytes * (blocks + 1);
            MemorySegment all = noise(random, arena, 2 * planeBytes);
            List<Integer> order =
                    new ArrayList<>(IntStream.rangeClosed(0, blocks).boxed().toList());
            Collections.shuffle(order.subList(0, random.nextBoolean() ? blocks + 1 : 0), random);
            int[] ids = order.stream().mapToInt(id -> id).toArray();
            List<Memory.Area> planes = IntStream.range(0, 2)
                    .mapToObj(plane -> all.asSlice((long) plane * planeBytes, planeBytes))
                    .map(plane -> new Memory.Area(plane.address(), blockBytes, blockBytes, plane))
                    .toList();
            Memory memory = new Memory(HostDevice.DIRECT, 1, blocks + 1, planes);
            Runs.Pattern pattern = gap == 0 ? null : new Runs.Pattern(gap, length, length + gap, count);
            int[] places = IntStream.range(0, 2 * blocks * count * length)
                    .map(i -> i / (blocks * count * length) * planeBytes
                            + ids[1 + i / (count * length) % blocks] * blockBytes
                            + i / length % count * (length + gap)
                            + gap
                            + i % length)
                    .toArray();
            return new Scattered(
                    new Runs(owned ? memory.owned(null) : memory, planes, ids, 1, blocks, pattern), all, places);
        }
    }

    private static MemorySegment noise(Random random, Arena arena, int bytes) {
        byte[] values = new byte[bytes];
        random.nextBytes(values);
        return arena.allocateFrom(JAVA_BYTE, values);
    }

    private static Runs blocksOf64Bytes(MemorySegment plane, int... ids) {
        List<Memory.Area> planes = List.of(new Memory.Area(plane.address(), 64, 64, plane));
        return new Runs(new Memory(HostDevice.DIRECT, 1, 4, planes).owned(null), planes, ids, 0, ids.length, null);
    }

    @Property(tries = 150, seed = "1")
    void everyByteGoesToItsPlaceAndNoOtherIsTouched(@ForAll long seed) {
        Random random = new Random(seed);
        int length = RUN_BYTES[random.nextInt(RUN_BYTES.length)];
        int count = 1 + random.nextInt(2);
        int blocks = 1 + random.nextInt(Math.clamp(200_000 / length, 1, 400));
        try (Arena arena = Arena.ofConfined()) {
            Scattered from = Scattered.of(random, arena, blocks, length, count, random.nextInt(4) > 0);
            Scattered to = Scattered.of(random, arena, blocks, length, count, random.nextInt(4) > 0);
            int bytes = from.places.length;
            byte[] source = from.all.toArray(JAVA_BYTE);
            byte[] expected = to.all.toArray(JAVA_BYTE);
            for (int i = 0; i < bytes; i++) {
                expected[to.places[i]] = source[from.places[i]];
            }

            RunCursor reader = from.runs.cursor(0);
            RunCursor writer = to.runs.cursor(0);
            MemorySegment buffer = arena.allocate(bytes + 3L);
            for (int left = bytes, step; left > 0; left -= step) {
                step = 1 + random.nextInt(left);
                if (random.nextBoolean()) {
                    reader.copyTo(writer, step);
                } else {
                    reader.copyTo(buffer, 3, step);
                    writer.copyFrom(buffer, 3, step);
                }
            }

            assertArrayEquals(expected, to.all.toArray(JAVA_BYTE));
            assertArrayEquals(source, from.all.toArray(JAVA_BYTE));
        }
    }

    @Test
    void adoptedMemoryThatWasFreedIsNotTouched() {
        Random random = new Random(1);
        try (Arena open = Arena.ofConfined()) {
            Scattered freed;
            try (Arena engines = Arena.ofShared()) {
                freed = Scattered.of(random, engines, 1, 256, 1, false);
            }
            Scattered live = Scattered.of(random, open, 1, 256, 1, true);
            assertThrows(IllegalStateException.class, () -> freed.runs.cursor(0).copyTo(open.allocate(512), 0, 512));
            assertThrows(IllegalStateException.class, () -> freed.runs.cursor(0).copyTo(live.runs.cursor(0), 512));
        }
    }

    @Test
    void aBlockBeyondItsPlaneOrAStretchBeyondItsBufferIsRefused() {
        try (Arena arena = Arena.ofConfined()) {
            Runs runs = blocksOf64Bytes(arena.allocate(1024).asSlice(0, 256), 2, 0, 4);
            MemorySegment buffer = arena.allocate(1024).asSlice(0, 192);
            assertThrows(IndexOutOfBoundsException.class, () -> runs.cursor(0).copyTo(buffer, 0, 192));
            assertThrows(IndexOutOfBoundsException.class, () -> runs.cursor(128).copyTo(buffer, 0, 64));
            assertThrows(IndexOutOfBoundsException.class, () -> runs.cursor(0).copyTo(buffer, 65, 128));
        }
    }

    /** Warming loads only the first byte of these runs, so it cannot be what refuses them. */
    @Test
    void aGroupedRunThatEndsBeyondItsPlaneIsRefused() {
        try (Arena arena = Arena.ofConfined()) {
            Runs runs = blocksOf64Bytes(arena.allocate(1024).asSlice(0, 255), 1, 3);
            MemorySegment buffer = Arena.global().allocate(128);
            assertThrows(IndexOutOfBoundsException.class, () -> runs.cursor(0).copyTo(buffer, 0, 128));
            assertThrows(IndexOutOfBoundsException.class, () -> runs.cursor(0).copyFrom(buffer, 0, 128));
        }
    }

    @Test
    void copiesAreRawExactlyWhereNativeAccessIsEnabled() {
        assertEquals(
                Boolean.getBoolean("test.native-access"),
                RawCopy.serves(Arena.global().allocate(1), false));
    }
}
