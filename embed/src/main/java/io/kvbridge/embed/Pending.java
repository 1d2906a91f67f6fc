package io.kvbridge.embed;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.spi.Retry;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Something that the host can wait for: an operation's settlement, or any other stage. */
final class Pending {
    static final long WAITING = 0;
    static final long SUCCEEDED = 1;
    static final long FAILED = 2;
    static final long QUARANTINED = 3;

    private final @Nullable Operation operation;

    /** For an operation it also completes on quarantine, and is made only when first needed. */
    private @Nullable CompletableFuture<?> ended;

    private Pending(@Nullable Operation operation, @Nullable CompletableFuture<?> ended) {
        this.operation = operation;
        this.ended = ended;
    }

    static long add(Operation operation) {
        return Handles.add(new Pending(operation, null));
    }

    static long add(CompletionStage<?> stage) {
        return Handles.add(new Pending(null, stage.toCompletableFuture()));
    }

    /** Runs a blocking call on a thread of its own, so that the host can wait in slices and see its signals. */
    static long addRunning(String threadName, Callable<Boolean> call) {
        CompletableFuture<Boolean> result = new CompletableFuture<>();
        Thread.ofPlatform().name(threadName).daemon().start(() -> {
            try {
                result.complete(call.call());
            } catch (Throwable e) {
                result.completeExceptionally(e);
            }
        });
        return add(result);
    }

    @Nullable
    Operation operation() {
        return operation;
    }

    /** What it ended with; null while it waits. For a quarantined operation, the verdict. */
    @Nullable
    Object value() {
        if (operation != null && operation.poll().isPresent()) {
            return operation.poll().get();
        }
        CompletableFuture<?> future = ended();
        return future.state() == CompletableFuture.State.SUCCESS ? future.resultNow() : null;
    }

    long state() {
        if (operation != null) {
            // Quarantine is read first: an operation that settles in between is then reported as settled.
            boolean done = ended().isDone();
            Outcome outcome = operation.poll().orElse(null);
            if (outcome != null) {
                return outcome.succeeded() ? SUCCEEDED : FAILED;
            }
            return done ? QUARANTINED : WAITING;
        }
        if (!ended().isDone()) {
            return WAITING;
        }
        Object value = value();
        boolean failed = ended().isCompletedExceptionally()
                || (value instanceof Boolean held && !held)
                || (value instanceof Outcome outcome && !outcome.succeeded());
        return failed ? FAILED : SUCCEEDED;
    }

    /** Throws what a {@linkplain #addRunning running call} threw. */
    long await(long nanos) throws Throwable {
        try {
            if (nanos > 0 || ended().isDone()) {
                ended().get(nanos, TimeUnit.NANOSECONDS);
            }
        } catch (TimeoutException stillWaiting) {
            // The state says so.
        } catch (ExecutionException e) {
            throw e.getCause() == null ? e : e.getCause();
        }
        return state();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The action only queues an event.
    void whenEnded(LongConsumer action) {
        Runnable report = () -> action.accept(state());
        ended().whenComplete((_, _) -> Retry.run(report));
    }

    private synchronized CompletableFuture<?> ended() {
        if (ended == null) {
            Operation watched = Objects.requireNonNull(operation);
            ended = CompletableFuture.anyOf(
                    watched.settled().toCompletableFuture(),
                    watched.quarantined().toCompletableFuture());
        }
        return ended;
    }
}
