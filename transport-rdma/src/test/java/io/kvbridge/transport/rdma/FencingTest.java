package io.kvbridge.transport.rdma;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.transport.rdma.verbs.QueuePair;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On the verbs double, which holds reads in flight for as long as a test likes. All of it is simulated. */
final class FencingTest extends OnTheDouble {
    private final Blocks from = new Blocks(Blocks.HOST, 1, 64, 4096).random();
    private final Blocks to = new Blocks(Blocks.HOST, 1, 64, 4096);
    private Pair pair;

    @BeforeEach
    void connect() throws IOException {
        pair = pair("devices=double0", "queue-pairs=2", "window-bytes=65536");
        pair.assertCopies();
        VerbsDouble.set("reads", 0);
        VerbsDouble.set("reads_left", 0);
    }

    @Test
    void aCancelledPullStopsOnlyOnceItsReadsHaveLandedAndPostsNoMore() throws IOException {
        Heard heard = heldPull();

        heard.cancel.run();
        heard.awaitFailure();
        pair.awaitIoThread();
        assertFalse(heard.isStopped());

        VerbsDouble.set("reads_left", -1);
        heard.awaitStop();
        assertEquals(16, VerbsDouble.count("reads"));
        assertEquals(List.of(), pair.readerBroken);
        pair.assertCopies();
    }

    @Test
    void aPullThatWaitsItsTurnIsCancelledAtOnce() throws IOException {
        Heard first = heldPull();
        Heard second = pair.pull(from.backwards(), new Blocks(Blocks.HOST, 1, 64, 4096).backwards());

        second.cancel.run();

        assertNotNull(second.awaitStop());
        VerbsDouble.set("reads_left", -1);
        assertNull(first.awaitStop());
    }

    @Test
    void afterAForcedStopNoByteLands() throws IOException {
        Heard heard = heldPull();

        pair.reading.close(() -> {});

        assertNotNull(heard.awaitStop());
        assertNoByteLands();
    }

    @Test
    void anErrorCompletionIsNoProof() throws IOException {
        Heard heard = heldPull();

        VerbsDouble.set("false_error", 1);
        heard.awaitFailure();
        pair.awaitIoThread();

        assertFalse(heard.isStopped());
        assertEquals(1, pair.readerBroken.size());
        assertTrue(heard.failure.contains("retries used up"), heard.failure);
        pair.reading.close(() -> {});
        heard.awaitStop();
        assertNoByteLands();
    }

    @Test
    void aQueuePairThatWillNotGoGivesNoProofUntilItDoes() throws IOException {
        Heard heard = heldPull();
        AtomicBoolean readersStopped = new AtomicBoolean();
        VerbsDouble.set("destroy_fails", 1);

        pair.reading.close(() -> {});
        pair.serving.close(() -> readersStopped.set(true));
        Await.until("both ends have tried twice", () -> VerbsDouble.count("destroys_refused") >= 12);

        assertFalse(heard.isStopped());
        assertFalse(readersStopped.get());
        VerbsDouble.set("destroy_fails", 0);
        heard.awaitStop();
        Await.until("the source has its proof", readersStopped::get);
        assertNoByteLands();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 6})
    void thePostedHalfOfARefusedChainIsDrainedBeforeThePullStops(int accepted) throws IOException {
        VerbsDouble.set("posts_left", accepted);

        Heard heard = pair.pull(from.backwards(), to.backwards());
        heard.awaitFailure();
        pair.awaitIoThread();

        assertFalse(heard.isStopped());
        assertEquals(accepted, VerbsDouble.count("reads"));
        VerbsDouble.set("reads_left", -1);
        assertTrue(heard.awaitStop().contains("ibv_post_send"), heard.failure);
        pair.assertCopies();
    }

    @Test
    void aSourceThatClosesItsEndStopsTheReader() throws IOException {
        Heard heard = heldPull();

        Pair.close(pair.serving);

        assertNoByteLands();
        heard.awaitFailure();
        assertEquals(1, pair.readerBroken.size());
    }

    @Test
    void memoryThatIsWithdrawnCannotBeRead() throws IOException {
        Heard heard = heldPull();

        pair.registration(pair.source, from.memory).close();

        assertNoByteLands();
        heard.awaitFailure();
        assertTrue(heard.failure.contains("remote access refused"), heard.failure);
    }

    @Test
    void aPullOnAClosedSessionOrPathFailsAndStops() throws IOException {
        heldPull();

        Pair.close(pair.reading);
        assertNotNull(pair.pull(from.backwards(), to.backwards()).awaitStop());
        pair.reader.close();
        assertNotNull(pair.pull(from.backwards(), to.backwards()).awaitStop());
    }

    @Test
    void closingThePathStopsItsPullsAndRefusesMore() throws IOException {
        Heard heard = heldPull();

        Thread.currentThread().interrupt();
        pair.reader.close();

        assertTrue(Thread.interrupted());
        assertNotNull(heard.awaitStop());
        assertNoByteLands();
        assertThrows(IOException.class, () -> pair.reader.open(true, cause -> {}));
        assertThrows(IOException.class, () -> pair.reader.register(to.memory));
    }

    @Test
    void everySessionHasFreshQueuePairsWithRandomSequenceNumbers() throws IOException {
        Set<Integer> numbers = new HashSet<>();
        Set<Integer> sequenceNumbers = new HashSet<>();
        for (int i = 0; i < 10; i++) {
            pair.connect();
            for (QueuePair.Identity identity :
                    SessionAddress.decode(pair.reading.address()).queuePairs().getFirst()) {
                numbers.add(identity.number());
                sequenceNumbers.add(identity.firstSequenceNumber());
            }
        }

        assertEquals(20, numbers.size());
        assertTrue(sequenceNumbers.size() >= 18, sequenceNumbers::toString);
        assertEquals(4, VerbsDouble.count("queue_pairs"));
    }

    /** A pull that has filled the window, with three quarters still to post. */
    private Heard heldPull() throws IOException {
        Heard heard = pair.pull(from.backwards(), to.backwards());
        Await.until("the window fills", () -> VerbsDouble.count("reads") == 16);
        return heard;
    }

    private void assertNoByteLands() {
        VerbsDouble.set("reads_left", -1);
        assertArrayEquals(new byte[(int) to.bytes.byteSize()], to.bytes.toArray(JAVA_BYTE));
    }
}
