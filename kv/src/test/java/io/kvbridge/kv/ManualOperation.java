package io.kvbridge.kv;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** An operation whose every step the test takes. */
record ManualOperation(
        CompletableFuture<Outcome> verdict, CompletableFuture<Outcome> settled, CompletableFuture<Outcome> quarantined)
        implements Operation {
    ManualOperation() {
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
