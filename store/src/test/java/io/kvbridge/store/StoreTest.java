package io.kvbridge.store;

import static io.kvbridge.store.TestClient.ENTRY_BYTES;
import static io.kvbridge.store.TestClient.NAMESPACE;
import static io.kvbridge.store.TestClient.PATIENT;
import static io.kvbridge.store.TestClient.succeeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.store.TestClient.Prompt;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The client's calls on one node's memory. */
class StoreTest {
    @ParameterizedTest
    @ValueSource(strings = {"tcp", "local"})
    void aHitIsTheBytesThatWerePut(String path) {
        try (TestNode node = TestNode.withRoomFor(100);
                TestClient client = new TestClient(
                        Members.of(node.address), PATIENT, Options.defaults().requirePath(path))) {
            Prompt prompt = Prompt.of(1, 40);
            assertEquals(
                    30L * ENTRY_BYTES, succeeds(client.put(prompt.range(0, 30))).bytes());
            try (Prefix prefix = client.lookup(prompt)) {
                assertEquals(List.of(30, 480, "memory"), List.of(prefix.length(), prefix.tokens(), prefix.tier(29)));
                assertEquals(30, node.figure("heldEntries"));
                assertTrue(succeeds(client.get(prompt.range(0, 30))).path().startsWith(path));
            }
            Batch tooLong = client.get(prompt);
            assertEquals(
                    List.of(Reason.MISSED, 30, false),
                    List.of(tooLong.await().reason(), tooLong.leading(), tooLong.done(35)));
            node.awaitFigure("heldEntries", 0);
            assertEquals(0, node.figure("holds"));
        }
    }

    @Test
    void aPeekAtEachKeySeesPastHolesAndHoldsNothing() {
        try (TestNode node = TestNode.withRoomFor(100);
                TestClient client = new TestClient(node)) {
            Prompt prompt = Prompt.of(1, 40);
            succeeds(client.put(prompt.range(0, 2)));
            succeeds(client.put(prompt.range(33, 34)));

            Batch found = client.store.peekEach(prompt.keys(), PATIENT);

            succeeds(found);
            assertEquals(
                    List.of(0, 1, 33),
                    IntStream.range(0, 41).filter(found::done).boxed().toList());
            assertEquals(2, found.leading());
            assertEquals(0, node.figure("heldEntries"));
        }
    }

    @Test
    void ofManyPutsOfOneKeyOnlyOneMovesBytes() {
        try (TestNode node = TestNode.withRoomFor(100);
                TestClient client = new TestClient(node);
                Lease blocks = client.blocks(Prompt.of(1, 20), true)) {
            List<Batch> puts = Stream.generate(
                            () -> client.store.put(Prompt.of(1, 20).keys(), blocks.view(), PATIENT))
                    .limit(8)
                    .toList();
            assertEquals(
                    20L * ENTRY_BYTES,
                    puts.stream().mapToLong(put -> succeeds(put).bytes()).sum());
            assertEquals(20, client.get(Prompt.of(1, 20)).leading());
        }
    }

    @Test
    void anEntryIsItsViewsPlanesOneAfterAnother() {
        try (TestNode node = TestNode.withRoomFor(100);
                TestClient client = new TestClient(node)) {
            Prompt prompt = Prompt.of(1, 3);
            client.store(prompt);
            Pool quarters = client.bridge.allocate(4, ENTRY_BYTES / 4, 8);
            try (Lease lease = quarters.claim(7, 2, 4)) {
                succeeds(client.store.get(prompt.keys(), lease.view(), PATIENT));
                MemorySegment expected =
                        TestClient.content(prompt.ids().get(1), ENTRY_BYTES).asSlice(3 * ENTRY_BYTES / 4);
                assertEquals(-1, quarters.block(3, 2).mismatch(expected));
                Prompt copy = new Prompt(Prompt.of(2, 3).keys(), prompt.ids());
                succeeds(client.store.put(copy.keys(), lease.view(), PATIENT));
                assertEquals(3, client.get(copy).leading());
            }
        }
    }

    @Test
    void aPromptOfMoreKeysThanFitOneQuestionIsStoredWhole() {
        try (TestNode node = TestNode.withRoomFor(10_000);
                TestClient client = new TestClient(node)) {
            Prompt prompt = Prompt.of(1, 9000);
            assertEquals(0, client.serve(prompt, PATIENT));
            assertEquals(9000, client.serve(prompt, PATIENT));
        }
    }

    @Test
    void aHeldPrefixOutlastsAnyPressureUntilItIsClosed() {
        try (TestNode node = TestNode.withRoomFor(20);
                TestClient client = new TestClient(node)) {
            client.store(Prompt.of(1, 15));
            try (Prefix held = client.lookup(Prompt.of(1, 15))) {
                Batch tooMuch = client.put(Prompt.of(2, 10));
                assertEquals(List.of(Reason.BUSY, 5), List.of(tooMuch.await().reason(), tooMuch.leading()));
                IntStream.range(3, 30).forEach(number -> client.store(Prompt.of(number, 5)));
                assertEquals(held.length(), client.get(Prompt.of(1, 15)).leading());
            }
            node.awaitFigure("heldEntries", 0);
            client.store(Prompt.of(99, 20));
            assertEquals(0, client.peek(Prompt.of(1, 15)));
        }
    }

    @Test
    void aHoldEndsAtItsDeadlineAndAPeekHoldsNothing() {
        try (TestNode node = TestNode.withRoomFor(20);
                TestClient client = new TestClient(node)) {
            client.store(Prompt.of(1, 10));
            assertEquals(10, client.peek(Prompt.of(1, 10)));
            assertEquals(0, node.figure("heldEntries"));
            succeeds(client.store.lookup(Prompt.of(1, 10).keys(), PATIENT, Duration.ofMillis(20)));
            node.awaitFigure("expiredHoldsTotal", 1);
            assertEquals(0, node.figure("heldEntries"));
        }
    }

    @Test
    void aLookUpLetsGoOfWhatLiesBeyondAHole() {
        try (TestNode node = TestNode.withRoomFor(50);
                TestClient client = new TestClient(node)) {
            Prompt prompt = Prompt.of(1, 30);
            client.store(prompt);
            succeeds(client.store.remove(prompt.range(10, 11).keys(), PATIENT));
            try (Prefix prefix = client.lookup(prompt)) {
                assertEquals(10, prefix.length());
                node.awaitFigure("heldEntries", 10);
            }
            assertEquals(ENTRY_BYTES, succeeds(client.put(prompt)).bytes());
            assertEquals(30, client.peek(prompt));
        }
    }

    @Test
    void aCancelledCallHoldsNothingAndLeavesNoEntryHalfFilled() {
        try (TestNode node = TestNode.withRoomFor(5000);
                TestClient client = new TestClient(node)) {
            client.store(Prompt.of(0, 10));
            for (int round = 1; round <= 100; round++) {
                try (Lease blocks = client.blocks(Prompt.of(round, 10), true)) {
                    Duration brief = Duration.ofMillis(500);
                    List<Operation> calls = List.of(
                            client.store.lookup(Prompt.of(0, 10).keys(), brief, brief),
                            client.store.put(Prompt.of(round, 10).keys(), blocks.view(), brief));
                    LockSupport.parkNanos(round * 10_000L);
                    calls.forEach(Operation::cancel);
                    calls.forEach(Operation::await);
                }
            }
            node.awaitFigure("heldEntries", 0);
            assertEquals(0, node.figure("fillingEntries"));
            assertEquals(
                    node.figure("entries"),
                    IntStream.rangeClosed(0, 100)
                            .map(round -> client.get(Prompt.of(round, 10)).leading())
                            .sum());
        }
    }

    @Test
    void aPrefixThatWillNotReturnGoesFirst() {
        try (TestNode node = TestNode.withRoomFor(20);
                TestClient client = new TestClient(node)) {
            client.store(Prompt.of(1, 10));
            client.store(Prompt.of(2, 10));
            succeeds(client.store.willNotReturn(Prompt.of(2, 10).keys(), PATIENT));
            client.store(Prompt.of(3, 6));
            assertEquals(List.of(10, 4), List.of(client.peek(Prompt.of(1, 10)), client.peek(Prompt.of(2, 10))));
        }
    }

    @Test
    void aTenantEvictsItsOwnPastItsQuotaAndHoldsNoMoreThanItsCap() {
        NodeSettings settings = TestNode.room(100).tenant("small", 20 * ENTRY_BYTES, 8 * ENTRY_BYTES);
        try (TestNode node = new TestNode(settings);
                TestClient client = new TestClient(node)) {
            Namespace small = NAMESPACE.tenant("small");
            client.store(Prompt.of(1, 70));
            IntStream.range(0, 30).forEach(number -> client.store(Prompt.of(small, number, 5)));
            assertEquals(List.of(70, 0), List.of(client.peek(Prompt.of(1, 70)), client.peek(Prompt.of(small, 1, 5))));
            assertEquals(20L * ENTRY_BYTES, node.figure("tenantBytes:small"));
            assertEquals(
                    List.of(5, 3),
                    List.of(
                            client.lookup(Prompt.of(small, 29, 5)).length(),
                            client.lookup(Prompt.of(small, 28, 5)).length()));
            assertEquals(70, client.lookup(Prompt.of(1, 70)).length());
        }
    }

    @Test
    void modelsWithEntriesOfDifferentSizesShareOneBudget() {
        long budget = 400L * ENTRY_BYTES;
        try (TestNode node = new TestNode(NodeSettings.memory(budget));
                TestClient client = new TestClient(node)) {
            client.store(Prompt.of(0, 20));
            int number = 1;
            for (long bytes : new long[] {ENTRY_BYTES, 1000, 5 * ENTRY_BYTES, 333, ENTRY_BYTES}) {
                Namespace model = Namespace.of("another", 16, bytes);
                for (long put = 0; put < 3 * budget; put += 10 * bytes, number++) {
                    client.store(Prompt.of(model, number, 10));
                    if (number % 4 == 0) {
                        assertEquals(20, client.get(Prompt.of(0, 20)).leading(), "entries in use survive their slabs");
                    }
                }
                assertTrue(
                        node.figure("memoryBytes") > budget * 0.9 && node.figure("memoryBytes") <= budget,
                        () -> "" + node.node.figures());
                assertTrue(node.figure("allocatedBytes") <= budget * 9 / 8);
            }
        }
    }

    @Test
    void withTheNodeDownEveryCallIsAMissUntilItIsBack() {
        String address;
        try (TestNode first = TestNode.withRoomFor(20)) {
            address = first.address;
        }
        try (TestClient client = new TestClient(Members.of(address), PATIENT, Options.defaults())) {
            for (int attempt = 0; attempt < 2; attempt++) {
                Outcome outcome = client.lookup(Prompt.of(1, 5)).await();
                assertTrue(
                        outcome.reason() == Reason.UNREACHABLE
                                && outcome.detail().contains(address),
                        outcome::toString);
                assertEquals(
                        0,
                        client.put(Prompt.of(1, 5)).leading()
                                + client.get(Prompt.of(1, 5)).leading());
            }
            try (TestNode _ = new TestNode(TestNode.room(20), address)) {
                TestClient.eventually(
                        () -> client.serve(Prompt.of(1, 5), PATIENT) == 5, () -> "the node is still skipped");
            }
        }
    }

    @Test
    void misuseThrowsWithItsCause() {
        try (TestNode node = TestNode.withRoomFor(20);
                TestClient client = new TestClient(node);
                Lease four = client.blocks(Prompt.of(1, 4), true)) {
            Keys five = Prompt.of(1, 5).keys();
            Map.<String, Executable>of(
                            "the view has 4 blocks", () -> client.store.get(five, four.view(), PATIENT),
                            "a timeout must be positive", () -> client.store.peek(five, Duration.ZERO),
                            "a hold must be", () -> client.store.lookup(five, PATIENT, Duration.ofDays(2)),
                            "no range of 5 keys", () -> five.range(2, 6),
                            "from 1 byte to 1 GiB", () -> Namespace.of("m", 16, 0),
                            "one line of at most 64 bytes", () -> NAMESPACE.tenant("a\nb"),
                            "named twice", () -> Members.of("a:1", "A:1"),
                            "HOST:PORT", () -> Members.of("nowhere"))
                    .forEach((cause, call) -> assertTrue(
                            assertThrows(IllegalArgumentException.class, call)
                                    .getMessage()
                                    .contains(cause),
                            cause));
        }
    }
}
