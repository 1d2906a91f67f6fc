package io.kvbridge.store;

import static io.kvbridge.store.TestClient.PATIENT;
import static io.kvbridge.store.TestClient.succeeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.store.TestClient.Prompt;
import io.kvbridge.store.internal.wire.Question;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * Readers and writers that stall or fail between their question and their last byte, as other stores' users have
 * reported.
 */
class SlowPeersTest implements AutoCloseable {
    private static final Prompt FIRST = Prompt.of(1, 4);

    /** Its memory is cut into slabs of one entry, so each entry is one part of a grant. */
    private final TestNode node = TestNode.withRoomFor(16);

    private final TestClient client = new TestClient(node);

    @AfterEach
    @Override
    public void close() {
        client.close();
        node.close();
    }

    private void churn() {
        IntStream.range(100, 120).forEach(number -> client.store(Prompt.of(number, 4)));
    }

    private Ticket askToGet(Duration timeout) {
        return client.ask(node, new Question.Get(FIRST.entries(), PATIENT, true, timeout), 4)
                .tickets()
                .getFirst();
    }

    private Ticket askToPut(Duration timeout) {
        return client.ask(node, new Question.Put(FIRST.entries(), PATIENT, null, Question.Writer.WHOLE, timeout), 4)
                .tickets()
                .getFirst();
    }

    private static View[] parts(Lease lease) {
        return IntStream.range(0, 4).mapToObj(lease.view()::blocks).toArray(View[]::new);
    }

    /** Mooncake's issues 850 and 4239: a slow get outlived its lease, and read another object. */
    @Test
    void aSlowGetStillReadsItsOwnEntries() {
        client.store(FIRST);
        Ticket ticket = askToGet(PATIENT);
        succeeds(client.store.remove(FIRST.range(0, 2).keys(), PATIENT));
        churn();
        try (Lease lease = client.blocks(FIRST, false)) {
            succeeds(client.bridge.read(ticket, parts(lease)));
            IntStream.range(0, 4)
                    .forEach(i -> TestClient.assertHolds(lease, i, FIRST.ids().get(i)));
        }
        node.awaitFigure("heldEntries", 0);
    }

    @Test
    void aGetThatWakesAfterItsDeadlineFails() {
        client.store(FIRST);
        Ticket ticket = askToGet(Duration.ofMillis(1));
        node.awaitFigure("heldEntries", 0);
        churn();
        try (Lease lease = client.blocks(FIRST, false)) {
            assertFalse(client.bridge.read(ticket, parts(lease)).await().succeeded());
        }
    }

    /** Mooncake's issue 3076: every key of a batch failed because its lease had expired. */
    @Test
    void entriesWhoseHoldHasRunOutCanStillBeRead() {
        client.store(FIRST);
        succeeds(client.store.lookup(FIRST.keys(), PATIENT, Duration.ofMillis(1)));
        node.awaitFigure("expiredHoldsTotal", 1);
        assertEquals(4, client.get(FIRST).leading());
    }

    /** LMCache's issue 4991: a failed write stayed visible. */
    @Test
    void aPutThatFailsHalfWayLeavesNothing() {
        try (Lease lease = client.blocks(FIRST, true);
                Transfer transfer = client.bridge.open(askToPut(PATIENT), Options.within(PATIENT))) {
            succeeds(transfer.copy(lease.view().blocks(0), transfer.part(0)));
            assertEquals(0, client.peek(FIRST));
        }
        node.awaitFigure("heldEntries", 0);
        assertEquals(0, client.get(FIRST).leading());
        client.store(FIRST);
        assertEquals(4, client.get(FIRST).leading());
    }

    @Test
    void aPutThatWakesAfterItsDeadlineTouchesNoOtherEntry() {
        Ticket ticket = askToPut(Duration.ofMillis(1));
        node.awaitFigure("heldEntries", 0);
        client.store(Prompt.of(2, 16));
        try (Lease lease = client.blocks(FIRST, true)) {
            assertFalse(client.bridge.write(ticket, parts(lease)).await().succeeded());
        }
        assertEquals(16, client.get(Prompt.of(2, 16)).leading());
    }

    /** Dynamo's issue 5068: wrong text under concurrency. */
    @Test
    void manyCallersUnderPressureGetOnlyTheirOwnBytes() {
        List<CompletableFuture<Integer>> callers = IntStream.range(0, 8)
                .mapToObj(seed -> CompletableFuture.supplyAsync(
                        () -> new Random(seed)
                                .ints(150, 0, 8)
                                .map(number -> client.serve(Prompt.of(number, 3), PATIENT))
                                .sum(),
                        Thread::startVirtualThread))
                .toList();
        assertTrue(callers.stream().mapToInt(CompletableFuture::join).sum() > 0);
        node.awaitFigure("heldEntries", 0);
    }

    @Test
    void aNodeThatNeverAnswersCostsOneDeadlineAndIsThenSkipped() throws IOException {
        try (ServerSocket silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
                TestClient patient = new TestClient(
                        Members.of("127.0.0.1:" + silent.getLocalPort()), Duration.ofMillis(300), Options.defaults())) {
            assertEquals(Reason.TIMED_OUT, patient.lookup(FIRST).await().reason());
            assertEquals(
                    Reason.UNREACHABLE,
                    patient.store
                            .lookup(FIRST.keys(), PATIENT)
                            .poll()
                            .orElseThrow()
                            .reason());
        }
    }

    @Test
    void aQuestionOfAnotherVersionOrCutShortIsRefusedWithTheCause() {
        byte[] question = new Question.Remove(FIRST.entries()).encode();
        byte[] later = question.clone();
        later[3] = 2;
        Map.of("version 2", later, "cut short", Arrays.copyOf(question, 60)).forEach((cause, message) -> {
            String detail = client.bridge
                    .request(node.address, Question.SERVICE, message, Options.within(PATIENT))
                    .await()
                    .detail();
            assertTrue(detail.contains(cause), detail);
        });
    }
}
