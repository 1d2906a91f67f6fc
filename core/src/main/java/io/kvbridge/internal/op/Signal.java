package io.kvbridge.internal.op;

import io.kvbridge.internal.lock.Monitor;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * A value that is set once, and handed out as stages. A stage costs the signal nothing until somebody attaches
 * an action to it, so callers may ask for one as often as they like. Each stage is completed by a callback of
 * its own, so an action that blocks holds up no other.
 *
 * @param <T> the value
 */
public final class Signal<T extends @Nullable Object> {
    /** A caller who asks for more futures than this is polling, and the later ones are all one object. */
    private static final int PRIVATE_FUTURES = 4;

    private final Monitor monitor;
    private @Nullable List<CompletableFuture<T>> waiting;
    private @Nullable CompletableFuture<T> completed;
    private @Nullable CompletableFuture<T> shared;
    private int privateFutures;

    public Signal(Monitor monitor) {
        this.monitor = monitor;
    }

    /** For steps. The first value counts. A repeat finishes what a call that ran out of heap had begun. */
    public synchronized void set(T value) {
        CompletableFuture<T> done = completed == null ? CompletableFuture.completedFuture(value) : completed;
        completed = done;
        if (waiting != null) {
            for (CompletableFuture<T> future : waiting) {
                monitor.callBack(() -> future.complete(done.join()));
            }
            waiting = null;
        }
    }

    /** Any thread may call, without the bridge's lock. */
    public synchronized CompletionStage<T> stage() {
        return completed == null ? new LazyStage<>(this) : completed.minimalCompletionStage();
    }

    /** Has the future completed with the value. Nothing depends on the future yet. */
    synchronized void completeLater(CompletableFuture<T> future) {
        if (completed != null) {
            future.complete(completed.join());
            return;
        }
        if (waiting == null) {
            waiting = new ArrayList<>(2);
        }
        waiting.add(future);
    }

    /**
     * Nothing tells us when a future is passed to {@code allOf}, so each one must be kept until the value comes.
     */
    synchronized CompletableFuture<T> future() {
        if (shared != null && completed == null) {
            return shared;
        }
        CompletableFuture<T> future = new CompletableFuture<>();
        completeLater(future);
        if (completed != null || privateFutures++ < PRIVATE_FUTURES) {
            return future;
        }
        shared = SharedFuture.following(future);
        return shared;
    }
}
