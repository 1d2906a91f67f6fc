package io.kvbridge.transport.rdma;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On the verbs double, so all of it is simulated. */
final class ReadingTest extends OnTheDouble {
    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void anyShapeArrivesIntactAndNothingElseIsTouchedUnderTinyLimits(int ethernet) throws IOException {
        VerbsDouble.set("ethernet", ethernet);
        VerbsDouble.set("region_bytes", 3 * 4096 + 7);
        VerbsDouble.set("message_bytes", 1500);
        VerbsDouble.set("queue_depth", 7);
        Pair pair = pair("window-bytes=50000");
        Random random = new Random(5);
        for (int round = 0; round < 150; round++) {
            int planes = 1 + random.nextInt(3);
            int blocks = 1 + random.nextInt(40);
            int length = 1 + random.nextInt(round % 2 == 0 ? 2500 : 300);
            int count = round % 3 == 0 ? 1 + random.nextInt(3) : 1;
            Runs from = shape(random, planes, blocks, length, count).runs();
            Shape to = shape(random, planes, blocks, length, count);
            byte[] before = to.blocks().bytes.toArray(JAVA_BYTE);
            byte[] replaced = Blocks.contents(to.runs());

            pair.assertCopies(from, to.runs());

            to.runs().cursor(0).copyFrom(MemorySegment.ofArray(replaced), 0, replaced.length);
            assertArrayEquals(before, to.blocks().bytes.toArray(JAVA_BYTE));
        }
    }

    @Test
    void aPullMayCoverAnyStretchOfItsRuns() throws IOException {
        Pair pair = pair();
        Runs from = new Blocks(Blocks.HOST, 3, 50, 1000).random().backwards();
        Runs to = new Blocks(Blocks.HOST, 3, 50, 1000).backwards();
        Heard heard = new Heard();

        pair.reading.pull(
                new RunPairs(from.cursor(2000), to.cursor(4000), 77_777),
                pair.registration(pair.source, from.memory()).key(),
                pair.registration(pair.reader, to.memory()),
                heard);

        assertNull(heard.awaitStop());
        byte[] expected = new byte[(int) to.bytes()];
        System.arraycopy(Blocks.contents(from), 2000, expected, 4000, 77_777);
        assertArrayEquals(expected, Blocks.contents(to));
    }

    @Test
    void readsAreChainedAndOnlyTheLastOfAChainIsSignalled() throws IOException {
        pair("devices=double0", "queue-pairs=2").assertCopies();

        assertEquals(256, VerbsDouble.count("reads"));
        assertEquals(4, VerbsDouble.count("posts"));
        assertEquals(4, VerbsDouble.count("signalled"));
    }

    @Test
    void blocksThatAreNeighboursOnBothSidesMergeIntoOneRead() throws IOException {
        int[] from = {9, 3, 4, 5, 6, 20, 12, 13};
        int[] to = {0, 1, 2, 3, 8, 9, 10, 11};

        pair().assertCopies(
                        new Blocks(Blocks.HOST, 1, 32, 4096).random().runs(from, null),
                        new Blocks(Blocks.HOST, 1, 32, 4096).runs(to, null));

        assertEquals(5, VerbsDouble.count("reads"));
    }

    @Test
    void noMoreThanTheWindowIsInFlight() throws IOException {
        Pair pair = pair("window-bytes=262144");
        VerbsDouble.set("reads_left", 0);
        Runs from = new Blocks(Blocks.HOST, 1, 512, 4096).random().backwards();
        Runs to = new Blocks(Blocks.HOST, 1, 512, 4096).backwards();

        Heard heard = pair.pull(from, to);
        Await.until("the window fills", () -> VerbsDouble.count("reads") >= 64);
        pair.awaitIoThread();

        assertEquals(64, VerbsDouble.count("reads"));
        VerbsDouble.set("reads_left", -1);
        assertNull(heard.awaitStop());
        assertArrayEquals(Blocks.contents(from), Blocks.contents(to));
    }

    @Test
    void theThreadSleepsWhileReadsAreInFlightAndACompletionWakesIt() throws IOException {
        Pair pair = pair();
        VerbsDouble.set("reads_left", 0);
        Runs from = new Blocks(Blocks.HOST, 1, 1, 4096).random().backwards();
        Heard heard = pair.pull(from, new Blocks(Blocks.HOST, 1, 1, 4096).backwards());
        Await.until("the read is posted", () -> VerbsDouble.count("reads") == 1);

        Await.until(
                "the I/O threads sleep",
                () -> Thread.getAllStackTraces().entrySet().stream()
                        .filter(thread -> thread.getKey().getName().equals("kvbridge-rdma-io"))
                        .allMatch(thread -> Arrays.toString(thread.getValue()).contains("PollSet.await")));
        VerbsDouble.set("reads_left", -1);

        assertNull(heard.awaitStop());
    }

    @Test
    void manyPullsAtOnceAllArrive() throws IOException {
        Pair pair = pair("queue-depth=4");
        Blocks from = new Blocks(Blocks.HOST, 2, 500, 512).random();
        Blocks to = new Blocks(Blocks.HOST, 2, 500, 512);
        List<Heard> pulls = new ArrayList<>();
        for (int block = 0; block < 500; block++) {
            pulls.add(pair.pull(from.runs(new int[] {block}, null), to.runs(new int[] {block}, null)));
        }

        pulls.forEach(pull -> assertNull(pull.awaitStop()));
        assertEquals(-1, from.bytes.mismatch(to.bytes));
    }

    @Test
    void anEmptyPullSucceeds() throws IOException {
        Runs none = new Blocks(Blocks.HOST, 1, 1, 64).runs(new int[0], null);

        assertNull(pair().pull(none, none).awaitStop());
    }

    @Test
    void aKeyThatIsDamagedOrForOtherMemoryFailsThatPullAlone() throws IOException {
        Pair pair = pair();
        Runs from = new Blocks(Blocks.HOST, 1, 4, 4096).backwards();
        Runs to = new Blocks(Blocks.HOST, 1, 4, 4096).backwards();
        byte[] other = pair.registration(pair.source, new Blocks(Blocks.HOST, 1, 1, 64).memory)
                .key();

        assertEquals(
                "a run lies outside the registered memory",
                pair.pull(from, other, to).awaitStop());
        for (int length = 0; length < other.length; length++) {
            assertNotNull(pair.pull(from, Arrays.copyOf(other, length), to).awaitStop());
        }

        assertEquals(0, VerbsDouble.count("reads"));
        pair.assertCopies();
    }

    @Test
    void postingAndPollingAllocateNothing() throws IOException {
        VerbsDouble.set("idle", 1);
        PostCost cost = new PostCost(pair(), 4096);

        // The interpreter allocates in a native call, where compiled code does not.
        Await.until(
                "a million reads allocate no more than their pull",
                () -> cost.measure().allocatedBytes() < 2048);
    }

    private record Shape(Blocks blocks, Runs runs) {}

    private static Shape shape(Random random, int planes, int blocks, int length, int count) {
        int gap = random.nextBoolean() ? 0 : random.nextInt(50);
        Blocks memory = new Blocks(Blocks.HOST, planes, blocks + 5, (long) (length + gap) * count).random();
        List<Integer> ids =
                new ArrayList<>(IntStream.range(0, blocks + 5).boxed().toList());
        for (int swaps = random.nextInt(blocks); swaps > 0; swaps--) {
            Collections.swap(ids, random.nextInt(ids.size()), random.nextInt(ids.size()));
        }
        return new Shape(
                memory,
                memory.runs(
                        ids.stream().limit(blocks).mapToInt(id -> id).toArray(),
                        gap == 0 ? null : new Runs.Pattern(gap, length, length + gap, count)));
    }
}
