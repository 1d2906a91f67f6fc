package io.kvbridge.kv;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.Test;

class AllOfTest {
    private static final Outcome SUCCESS = new AllOf.Result(Reason.NONE, "", "tcp", 10);
    private static final Outcome LOST = new AllOf.Result(Reason.PEER_LOST, "it is gone", "tcp", 0);

    private final ManualOperation first = new ManualOperation();
    private final ManualOperation second = new ManualOperation();
    private final Operation both = Handoff.all(List.of(first, second));

    private static Outcome now(CompletionStage<Outcome> stage) {
        return stage.toCompletableFuture().getNow(null);
    }

    @Test
    void successAddsUpBytesAndPaths() {
        first.settle(SUCCESS);
        assertNull(now(both.verdict()));
        second.settle(new AllOf.Result(Reason.NONE, "", "rdma,tcp", 5));
        assertEquals(new AllOf.Result(Reason.NONE, "", "tcp,rdma", 15), both.await());
    }

    @Test
    void theFirstFailureIsTheVerdictButSettlementWaitsForEveryMember() {
        second.settle(LOST);
        assertEquals(Reason.CANCELLED, now(first.verdict()).reason());
        assertEquals(LOST, now(both.verdict()));
        assertNull(now(both.settled()));
        assertTrue(both.poll().isEmpty());
        assertThrows(QuarantinedException.class, both::await);

        first.settle(SUCCESS);

        assertEquals(LOST, now(both.settled()));
    }

    @Test
    void aQuarantinedSuccessDoesNotSpeakForTheOthers() {
        first.verdict().complete(SUCCESS);
        first.quarantined().complete(SUCCESS);
        assertNull(now(both.verdict()));
        second.settle(LOST);
        assertEquals(Reason.PEER_LOST, now(both.quarantined()).reason());
        assertNull(now(both.settled()));
    }
}
