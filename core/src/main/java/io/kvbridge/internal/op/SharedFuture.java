package io.kvbridge.internal.op;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A future that many callers hold, so none of them can complete it.
 *
 * @param <T> the value
 */
final class SharedFuture<T extends @Nullable Object> extends CompletableFuture<T> {
    private SharedFuture() {}

    static <T extends @Nullable Object> SharedFuture<T> following(CompletableFuture<T> source) {
        SharedFuture<T> shared = new SharedFuture<>();
        var _ = source.thenAccept(shared::accept);
        return shared;
    }

    private void accept(T value) {
        super.complete(value);
    }

    @Override
    public boolean complete(@Nullable T value) {
        return false;
    }

    @Override
    public boolean completeExceptionally(Throwable failure) {
        return false;
    }

    @Override
    public boolean cancel(boolean mayInterrupt) {
        return false;
    }

    @Override
    public void obtrudeValue(@Nullable T value) {
        throw new UnsupportedOperationException("other callers share this future; call copy() first");
    }

    @Override
    public void obtrudeException(Throwable failure) {
        obtrudeValue(null);
    }

    @Override
    public CompletableFuture<T> completeAsync(Supplier<? extends T> supplier, Executor executor) {
        return copy().completeAsync(supplier, executor);
    }

    @Override
    public CompletableFuture<T> orTimeout(long timeout, TimeUnit unit) {
        return copy().orTimeout(timeout, unit);
    }

    @Override
    public CompletableFuture<T> completeOnTimeout(@Nullable T value, long timeout, TimeUnit unit) {
        return copy().completeOnTimeout(value, timeout, unit);
    }
}
