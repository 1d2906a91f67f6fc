package io.kvbridge;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Anything that ends in an outcome. Its verdict is decided once, and never changes. It has settled when nothing can
 * touch its memory any more, which may be later. It runs whether or not anybody waits for it.
 */
public interface Operation {
    /** The outcome if the operation has settled. It never blocks. */
    Optional<Outcome> poll();

    /**
     * Waits until the operation has settled. Its deadline bounds the wait for a verdict, and the grace and drain times
     * bound the rest. An interrupt cancels it, but the wait goes on, and the thread stays interrupted.
     *
     * @throws QuarantinedException if there is no proof by the drain deadline
     */
    Outcome await();

    /**
     * Waits at most this long for the operation to settle. It returns empty if the time runs out or the thread is
     * interrupted, and cancels nothing.
     *
     * @throws QuarantinedException if there is no proof by the drain deadline
     */
    default Optional<Outcome> await(Duration timeout) {
        CompletableFuture<?> ended = CompletableFuture.anyOf(
                settled().toCompletableFuture(), quarantined().toCompletableFuture());
        try {
            ended.get(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS);
            return Optional.of(await());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return poll();
        } catch (TimeoutException | ExecutionException e) {
            return poll();
        } finally {
            ended.cancel(false);
        }
    }

    /** Completes once the operation has settled: after a quarantine, only if a proof still comes. */
    CompletionStage<Outcome> settled();

    /** The early word, for a scheduler that wants to recompute at once. The memory is not yet safe to reuse. */
    CompletionStage<Outcome> verdict();

    /** Completes if the operation has no proof by its drain deadline, and otherwise never. */
    CompletionStage<Outcome> quarantined();

    /**
     * Fails the operation with {@link Reason#CANCELLED} unless it has a verdict, and returns at once. Its memory is
     * safe to reuse only once it has settled.
     */
    void cancel();
}
