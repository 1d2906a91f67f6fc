package io.kvbridge.kv;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A stage that every caller shares and none can complete. Unlike {@link CompletableFuture#minimalCompletionStage}, it
 * leaves nothing behind when a scheduler asks for it at every step.
 *
 * @param <T> the value
 */
final class ReadOnlyStage<T extends @Nullable Object> extends CompletableFuture<T> {
    void set(T value) {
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
    public boolean cancel(boolean interrupt) {
        return false;
    }

    @Override
    public CompletableFuture<T> orTimeout(long timeout, TimeUnit unit) {
        return copy().orTimeout(timeout, unit);
    }

    @Override
    public CompletableFuture<T> completeOnTimeout(T value, long timeout, TimeUnit unit) {
        return copy().completeOnTimeout(value, timeout, unit);
    }

    @Override
    public CompletableFuture<T> completeAsync(Supplier<? extends T> supplier, Executor executor) {
        return copy().completeAsync(supplier, executor);
    }

    @Override
    public void obtrudeValue(T value) {
        throw new UnsupportedOperationException("only kvbridge completes this stage");
    }

    @Override
    public void obtrudeException(Throwable failure) {
        throw new UnsupportedOperationException("only kvbridge completes this stage");
    }
}
