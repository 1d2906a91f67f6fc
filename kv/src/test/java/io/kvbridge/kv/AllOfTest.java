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
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.Test;

class AllOfTest {
    private static final Outcome SUCCESS = new AllOf.Result(Reason.NONE, "", "tcp", 10);
    private static final Outcome LOST = new AllOf.Result(Reason.PEER_LOST, "it is gone", "tcp", 0);

    private final Member first = new Member();
    private final Member second = new Member();
    private final Operation both = Handoff.all(List.of(first, second));

    /** An operation whose every step the test takes. */
    private record Member(
            CompletableFuture<Outcome> verdict,
            CompletableFuture<Outcome> settled,
            CompletableFuture<Outcome> quarantined)
            implements Operation {
        Member() {
            this(new CompletableFuture<>(), new CompletableFuture<>(), new CompletableFuture<>());
        }

        void settle(Outcome outcome) {
            verdict.complete(outcome);
            settled.complete(verdict.join());
        }

        @Override
        public Optional<Outcome> poll() {
            return Optional.ofNullable(settled.getNow(null));
        }

        @Override
        public Outcome await() {
            return poll().orElseThrow(() -> new QuarantinedException("no proof"));
        }

        @Override
        public void cancel() {
            verdict.complete(new AllOf.Result(Reason.CANCELLED, "cancelled", "none", 0));
        }
    }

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
