package io.kvbridge.store;

import static io.kvbridge.store.TestClient.ENTRY_BYTES;
import static io.kvbridge.store.TestClient.PATIENT;
import static io.kvbridge.store.TestClient.succeeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Operation;
import io.kvbridge.store.TestClient.Prompt;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** How a node uses a tier below its memory that is slow, fails or hangs. The tier is simulated. */
class LowerTierTest implements AutoCloseable {
    private static final Prompt FIRST = Prompt.of(1, 10);

    private final ManualTier tier = new ManualTier();
    private final TestNode node = new TestNode(TestNode.room(40).tier(tier));
    private final TestClient client = new TestClient(node);

    @AfterEach
    @Override
    public void close() {
        client.close();
        node.close();
    }

    private void pushOutOfMemory() {
        IntStream.range(100, 120).forEach(number -> client.store(Prompt.of(number, 5)));
        node.awaitFigure("heldEntries", 0);
    }

    @Test
    void anEvictedPrefixIsReadBackByItsLookUp() {
        client.store(FIRST);
        pushOutOfMemory();
        assertEquals(10, client.peek(FIRST));
        try (Prefix prefix = client.lookup(Prompt.of(1, 12))) {
            assertEquals(List.of(10, "disk"), List.of(prefix.length(), prefix.tier(9)));
            assertEquals(10, client.get(FIRST).leading());
        }
        assertEquals("memory", client.lookup(FIRST).tier(9));
        assertEquals(10, node.figure("diskHitsTotal"));
    }

    @Test
    void aPrefixAsLargeAsTheMemoryIsReadBackWhole() {
        client.store(Prompt.of(1, 40));
        assertTrue(node.node.flush(PATIENT));
        pushOutOfMemory();
        assertEquals(40, client.get(Prompt.of(1, 40)).leading());
        pushOutOfMemory();
        assertEquals(40, client.lookup(Prompt.of(1, 40)).length());
    }

    /** Mooncake's issues 3066 and 3465: a short or empty read passed as whole. */
    @Test
    void aReadThatFailsHalfWayIsAMiss() {
        client.store(FIRST);
        pushOutOfMemory();
        tier.failing = true;
        assertEquals(
                List.of(0, 0),
                List.of(client.get(FIRST).leading(), client.lookup(FIRST).length()));
        node.awaitFigure("heldEntries", 0);
    }

    /** PegaFlow's issue 403 and Mooncake's 4153: a timeout freed a buffer that a read could still land in. */
    @Test
    void aReadThatOutlastsItsLookUpKeepsItsSlot() {
        client.store(FIRST);
        pushOutOfMemory();
        tier.paused = true;
        Prefix abandoned = client.store.lookup(FIRST.keys(), PATIENT);
        tier.awaitHeldBack(10);
        abandoned.close();
        List<Prompt> later = IntStream.range(200, 204)
                .mapToObj(number -> Prompt.of(number, 10))
                .toList();
        later.forEach(prompt -> client.put(prompt, Duration.ofSeconds(1)));
        tier.resume();
        assertTrue(
                later.stream().mapToInt(prompt -> client.get(prompt).leading()).sum() > 0);
        assertEquals(10, client.get(FIRST).leading());
        node.awaitFigure("heldEntries", 0);
    }

    /** LMCache's issues 4385 and 207: the disk got, or gave, another request's bytes. */
    @Test
    void anEntryKeepsItsSlotUntilItsWriteHasEndedAndAHungTierStopsNothing() {
        tier.paused = true;
        client.store(FIRST);
        tier.awaitHeldBack(10);
        for (int number = 100; number < 110; number++) {
            client.put(Prompt.of(number, 10), Duration.ofMillis(400));
        }
        assertTrue(node.figure("diskBacklogBytes") <= 16 * ENTRY_BYTES);
        TestClient.eventually(
                () -> client.serve(Prompt.of(50, 20), Duration.ofSeconds(1)) == 20,
                () -> "the memory tier has stopped");
        tier.resume();
        pushOutOfMemory();
        assertEquals(10, client.get(FIRST).leading());
    }

    @Test
    void whatATierRefusedIsWrittenByAFlush() {
        tier.failing = true;
        client.store(Prompt.of(1, 35));
        assertFalse(node.node.flush(PATIENT));
        tier.failing = false;
        assertTrue(node.node.flush(PATIENT));
        assertEquals(35, tier.stored.size());
    }

    @Test
    void aRemovedEntryDoesNotComeBackFromAWriteInFlight() {
        tier.paused = true;
        client.store(FIRST);
        tier.awaitHeldBack(10);
        Operation removal = client.store.remove(FIRST.keys(), PATIENT);
        node.awaitFigure("entries", 0);
        removal.await(Duration.ofMillis(200));
        tier.resume();
        succeeds(removal);
        assertEquals(0, client.lookup(FIRST).length(), "a removed entry came back");
    }

    @Test
    void aRemovedEntryDoesNotComeBackFromALookUpThatRacesIt() {
        client.store(FIRST);
        assertTrue(node.node.flush(PATIENT));
        tier.duringRemoval = () -> client.lookup(FIRST).close();
        succeeds(client.store.remove(FIRST.keys(), PATIENT));
        assertEquals(0, client.lookup(FIRST).length(), "a removed entry came back");
    }

    @Test
    void aRemovalThatATierCouldNotMakeSaysSo() {
        tier.failing = true;
        assertTrue(
                client.store.remove(FIRST.keys(), PATIENT).await().detail().contains("could not be removed from disk"));
    }

    @Test
    void aDrainMovesTheEntriesOnDiskToo() {
        client.store(FIRST);
        pushOutOfMemory();
        try (TestNode next = TestNode.withRoomFor(200);
                TestClient both = new TestClient(node, next);
                TestClient later = new TestClient(next)) {
            succeeds(both.store.drain(node.address, PATIENT));
            assertEquals(
                    List.of(110L, 10),
                    List.of(next.figure("entries"), later.get(FIRST).leading()));
        }
    }
}
