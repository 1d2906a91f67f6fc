package io.kvbridge.bindings.threads;

import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What one thread works out for another that waits. Neither giving nor taking it needs memory. */
public final class Result<T> {
    private @Nullable T value;
    private @Nullable Throwable failure;

    public synchronized void succeed(T result) {
        value = result;
        notifyAll();
    }

    /** False if it had succeeded already. */
    public synchronized boolean fail(Throwable cause) {
        failure = cause;
        notifyAll();
        return value == null;
    }

    /** Throws what the other thread threw. An interrupt is kept for the caller, and does not end the wait. */
    public synchronized T await() throws IOException {
        boolean interrupted = false;
        while (value == null && failure == null) {
            try {
                wait();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        if (value != null) {
            return value;
        } else if (failure instanceof IOException cause) {
            throw cause;
        } else if (failure instanceof Error cause) {
            throw cause;
        }
        throw (RuntimeException) Objects.requireNonNull(failure);
    }
}
