package io.kvbridge.kv;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class CompletionQueueTest {
    private static final Outcome SUCCESS = new AllOf.Result(Reason.NONE, "", "tcp", 8);
    private static final Outcome FAILURE = AllOf.Result.failure(Reason.PEER_LOST, "gone");

    private final CompletionQueue queue = new CompletionQueue();

    private ManualOperation watched(long id) {
        ManualOperation operation = new ManualOperation();
        queue.watch(id, operation);
        return operation;
    }

    private List<String> poll() {
        return queue.poll().stream()
                .map(event -> event.id() + " " + event.outcome().reason() + (event.settled() ? " settled" : "")
                        + (event.quarantined() ? " quarantined" : ""))
                .toList();
    }

    @Test
    void aSuccessIsReportedOnceAndOnlyWhenItHasSettled() {
        ManualOperation operation = watched(7);
        operation.verdict().complete(SUCCESS);
        assertEquals(List.of(), poll());
        operation.settled().complete(SUCCESS);
        assertEquals(1, queue.pending());
        assertEquals(List.of("7 NONE settled"), poll());
        assertEquals(List.of(), poll());
        assertEquals(0, queue.pending());
    }

    @Test
    void aFailureComesEarlyThenItsQuarantineThenALateProof() {
        ManualOperation operation = watched(-1);
        operation.verdict().complete(FAILURE);
        operation.quarantined().complete(FAILURE);
        assertEquals(List.of("-1 PEER_LOST", "-1 PEER_LOST quarantined"), poll());
        assertEquals(1, queue.pending());
        operation.settled().complete(FAILURE);
        assertEquals(List.of("-1 PEER_LOST settled"), poll());
    }

    @Test
    void nothingFollowsASettledEvent() {
        ManualOperation operation = watched(1);
        operation.settled().complete(FAILURE);
        operation.quarantined().complete(FAILURE);
        operation.verdict().complete(FAILURE);
        assertEquals(List.of("1 PEER_LOST settled"), poll());
    }

    @Test
    void aWaitingPollGetsEveryEventFromOtherThreadsOnce() {
        for (int id = 0; id < 1000; id++) {
            ManualOperation operation = watched(id);
            Thread.startVirtualThread(() -> operation.settled().complete(SUCCESS));
        }
        Set<Long> seen = new HashSet<>();
        while (queue.pending() > 0) {
            queue.poll(Meeting.PATIENCE).forEach(event -> assertTrue(seen.add(event.id())));
        }
        assertEquals(1000, seen.size());
    }

    @Test
    void anInterruptEndsTheWaitAndStaysSet() {
        Thread.currentThread().interrupt();
        assertEquals(List.of(), queue.poll(Meeting.PATIENCE));
        assertTrue(Thread.interrupted());
    }
}
