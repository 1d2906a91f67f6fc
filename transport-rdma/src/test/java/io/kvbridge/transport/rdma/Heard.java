package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.kvbridge.spi.Completion;
import java.util.concurrent.atomic.AtomicInteger;

/** What a pull has reported. */
final class Heard implements Completion {
    volatile String failure;
    volatile Runnable cancel;
    volatile long stopNanos;

    private final AtomicInteger stops = new AtomicInteger();
    private volatile boolean failedLate;

    @Override
    public void failed(String cause) {
        failedLate |= isStopped() || failure != null;
        failure = cause;
    }

    @Override
    public void stopped() {
        stopNanos = System.nanoTime();
        stops.incrementAndGet();
    }

    boolean isStopped() {
        return stops.get() > 0;
    }

    void awaitFailure() {
        Await.until("the pull fails", () -> failure != null);
    }

    /** The failure, or null. */
    String awaitStop() {
        Await.until("the pull stops", this::isStopped);
        assertEquals(1, stops.get());
        assertFalse(failedLate, "a failure came twice, or after the proof");
        return failure;
    }
}
