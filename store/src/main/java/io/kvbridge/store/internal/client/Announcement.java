package io.kvbridge.store.internal.client;

import io.kvbridge.Outcome;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * An outcome that is set once, and a stage for it that no caller can complete. Callers' actions never run on the
 * thread that sets it.
 */
final class Announcement {
    private volatile @Nullable Outcome outcome;
    /** Behind the stage, until it has been told the outcome. */
    private @Nullable CompletableFuture<Outcome> future;

    private @Nullable CompletionStage<Outcome> stage;

    @Nullable
    Outcome outcome() {
        return outcome;
    }

    /** If it runs out of heap, call it again. */
    synchronized void set(Outcome value) {
        Outcome first = outcome == null ? value : outcome;
        outcome = first;
        if (future != null) {
            var _ = future.completeAsync(() -> first, Thread::startVirtualThread);
            future = null;
        }
    }

    /** It is made on first use, so a caller that only waits costs no thread. */
    synchronized CompletionStage<Outcome> stage() {
        if (stage == null) {
            Outcome known = outcome;
            CompletableFuture<Outcome> made =
                    known == null ? new CompletableFuture<>() : CompletableFuture.completedFuture(known);
            stage = made.minimalCompletionStage();
            future = known == null ? made : null;
        }
        return stage;
    }
}
