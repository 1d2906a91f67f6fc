package io.kvbridge.internal.op;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * One caller's stage of a {@link Signal}. It joins the signal's list only when an action is attached to it.
 *
 * @param <T> the value
 */
final class LazyStage<T extends @Nullable Object> extends CompletableFuture<T> {
    private final Signal<T> signal;
    private boolean listed;

    LazyStage(Signal<T> signal) {
        this.signal = signal;
    }

    private synchronized void list() {
        if (!listed) {
            signal.completeLater(this);
            listed = true;
        }
    }

    /** Every method that attaches an action calls this first. */
    @Override
    public <U extends @Nullable Object> CompletableFuture<U> newIncompleteFuture() {
        list();
        return new CompletableFuture<>();
    }

    @Override
    public CompletableFuture<T> toCompletableFuture() {
        return signal.future();
    }

    // The rest serve callers who cast the stage to a future.

    @Override
    public T get() throws InterruptedException, ExecutionException {
        return signal.future().get();
    }

    @Override
    public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        return signal.future().get(timeout, unit);
    }

    @Override
    public T join() {
        return signal.future().join();
    }

    @Override
    public boolean isDone() {
        return signal.future().isDone();
    }
}
