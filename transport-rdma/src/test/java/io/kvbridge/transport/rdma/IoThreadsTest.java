package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Several threads, each with its own NICs. On the verbs double, so all of it is simulated. */
@Timeout(120)
final class IoThreadsTest extends OnTheDouble {
    private final Runs from = new Blocks(Blocks.HOST, 1, 64, 16384).random().backwards();
    private Pair pair;

    @BeforeEach
    void connectAndWaitForEveryThreadToHaveRead() throws IOException {
        VerbsDouble.set("devices", 4);
        pair = pair("io-threads=2");
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        Semaphore stopped = new Semaphore(0);
        Completion noteThread = new Completion() {
            @Override
            public void failed(String cause) {}

            @Override
            public void stopped() {
                threads.add(Thread.currentThread());
                stopped.release();
            }
        };
        Runs to = destination();
        while (threads.size() < 2 && !Thread.currentThread().isInterrupted()) {
            pair.reading.pull(
                    new RunPairs(from.cursor(0), to.cursor(0), from.bytes()),
                    pair.registration(pair.source, from.memory()).key(),
                    pair.registration(pair.reader, to.memory()),
                    noteThread);
            stopped.acquireUninterruptibly();
        }
        assertEquals(2, threads.size());
    }

    @Test
    void aCopyKeepsToOneThreadsNicsAndTheNextTakesTheOthers() throws IOException {
        List.of("bytes0", "bytes1", "bytes2", "bytes3").forEach(knob -> VerbsDouble.set(knob, 0));

        pair.assertCopies(from, destination());
        pair.assertCopies(from, destination());

        assertEquals(from.bytes(), VerbsDouble.count("bytes0") + VerbsDouble.count("bytes1"));
        assertEquals(from.bytes(), VerbsDouble.count("bytes2") + VerbsDouble.count("bytes3"));
    }

    @Test
    void aForcedStopProvesTheReadsOfEveryThreadAndNoByteLandsAfterIt() throws IOException {
        VerbsDouble.set("reads_left", 0);
        List<Runs> destinations = List.of(destination(), destination());
        List<Heard> reads = List.of(pair.pull(from, destinations.get(0)), pair.pull(from, destinations.get(1)));
        Await.until("both are in flight", () -> VerbsDouble.count("in_flight") == 2 * 64);
        assertFalse(reads.get(0).isStopped() || reads.get(1).isStopped());

        Pair.close(pair.reading);

        reads.forEach(read -> assertNotNull(read.awaitStop()));
        assertEquals(0, VerbsDouble.count("in_flight"));
        VerbsDouble.set("reads_left", -1);
        destinations.forEach(to -> assertArrayEquals(new byte[(int) to.bytes()], Blocks.contents(to)));
    }

    @Test
    void aReadThatWaitsForItsFirstAnswerCanBeCancelled() throws IOException {
        // The source answers nothing until its end is connected too.
        pair.open();
        pair.reading.connect(pair.serving.address());
        Heard first = pair.pull(from, destination());
        Heard second = pair.pull(from, destination());

        first.cancel.run();

        assertTrue(first.awaitStop().contains("cancelled"));
        assertFalse(second.isStopped());
        pair.serving.connect(pair.reading.address());
        assertNull(second.awaitStop());
    }

    private static Runs destination() {
        return new Blocks(Blocks.HOST, 1, 64, 16384).backwards();
    }
}
