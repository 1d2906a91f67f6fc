package io.kvbridge.spi;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Cursors and pairs against a plain list of every byte's address. */
class RunPairsTest {
    private static Runs runs(Random random, int planes, int blocks, int length, int count) {
        boolean whole = random.nextBoolean();
        int gap = whole ? 0 : random.nextInt(3);
        int blockBytes = (length + gap) * count;
        int stride = blockBytes + random.nextInt(2);
        List<Memory.Area> areas = IntStream.range(0, planes)
                .mapToObj(plane -> new Memory.Area(-1_000_000L * (plane + 1), blockBytes, stride, null))
                .toList();
        int[] ids = IntStream.iterate(0, id -> id + (random.nextInt(3) > 0 ? 1 : 3))
                .limit(blocks + 2L)
                .toArray();
        return new Runs(null, areas, ids, 1, blocks, whole ? null : new Runs.Pattern(gap, length, length + gap, count));
    }

    private static long[] addresses(Runs runs) {
        LongStream.Builder all = LongStream.builder();
        for (Memory.Area plane : runs.planes()) {
            Runs.Pattern bytes =
                    Objects.requireNonNullElse(runs.pattern(), new Runs.Pattern(0, plane.blockBytes(), 0, 1));
            for (int block = 0; block < runs.blockCount(); block++) {
                long start = plane.address() + runs.blockId(block) * plane.strideBytes() + bytes.offset();
                for (long i = 0; i < bytes.length() * bytes.count(); i++) {
                    all.add(start + i / bytes.length() * bytes.stride() + i % bytes.length());
                }
            }
        }
        return all.build().toArray();
    }

    @Property(tries = 2000, seed = "1")
    void aCursorStandsAtTheRightByteHoweverItGotThere(@ForAll long seed) {
        Random random = new Random(seed);
        Runs runs =
                runs(random, random.nextInt(1, 4), random.nextInt(1, 6), random.nextInt(1, 6), random.nextInt(1, 4));
        long[] expected = addresses(runs);
        RunCursor cursor = runs.cursor(random.nextInt(expected.length));
        while (cursor.position() < expected.length) {
            int at = (int) cursor.position();
            int run = (int) cursor.contiguous(random.nextInt(1, 40));
            assertEquals(expected[at], cursor.address());
            assertEquals(expected[at + run - 1], cursor.address() + run - 1);
            cursor.advance(random.nextBoolean() ? run : random.nextInt(1, expected.length - at + 1));
        }
    }

    @Property(tries = 2000, seed = "1")
    void pairsMatchEachByteWithItsLikeExactlyOnce(@ForAll long seed) {
        Random random = new Random(seed);
        int planes = random.nextInt(1, 4);
        int blocks = random.nextInt(1, 6);
        int length = random.nextInt(20) == 0 ? 1500 : random.nextInt(1, 6);
        Runs from = runs(random, planes, blocks, length, 2);
        Runs to = runs(random, planes, blocks, 2 * length, 1);
        long[] sources = addresses(from);
        long[] destinations = addresses(to);
        int at = random.nextInt(sources.length);
        int end = random.nextInt(at, sources.length) + 1;
        RunPairs pairs = new RunPairs(from.cursor(at), to.cursor(at), end - at);
        while (pairs.remaining() > 0) {
            int ahead = random.nextInt(pairs.blocksAhead() + 1);
            at += ahead * (int) pairs.blockBytes();
            pairs.skipBlocks(ahead);
            if (pairs.next(random.nextLong(1, 8L * length))) {
                if (random.nextInt(4) == 0) {
                    pairs.shorten(random.nextLong(pairs.length()) + 1);
                }
                for (int i = 0; i < pairs.length(); i++, at++) {
                    assertEquals(sources[at], pairs.fromAddress() + i);
                    assertEquals(destinations[at], pairs.toAddress() + i);
                }
            }
        }
        assertEquals(end, at);
    }
}
