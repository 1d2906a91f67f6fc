package io.kvbridge.internal.lock;

import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** One bridge's view of a heap shortage. Each failed look costs a full collection, so it spaces them out. */
final class HeapWatch {
    private static final long LOOK_EVERY_NANOS = 20_000_000;
    private static final long LATE_NANOS = 10_000_000;
    private static final long CALM_NANOS = 3_000_000;
    private static final long LONGEST_WAIT_NANOS = 900_000_000;
    private static final long LONGEST_SHORTAGE_NANOS = 10_000_000_000L;

    /** Time alone would blame the heap for a process that was frozen. */
    private static final int LEAST_LOOKS = 10;

    private final BooleanSupplier available;
    private final LongSupplier freeBytes;
    private final LongSupplier clockNanos;
    private volatile long freeAtFailureBytes;
    private volatile int failedLooks;
    private volatile long shortSinceNanos;
    private volatile long lastLookNanos;
    private volatile long nextLookNanos;

    HeapWatch(BooleanSupplier available, LongSupplier freeBytes, LongSupplier clockNanos) {
        this.available = available;
        this.freeBytes = freeBytes;
        this.clockNanos = clockNanos;
        // The JVM links a native method at its first call, and that needs heap.
        freeAtFailureBytes = freeBytes.getAsLong();
    }

    /** As {@link #look}, but after a failed look it says no until room appears or another look is due. */
    boolean ready() {
        return (failedLooks == 0 || roomHasAppeared() || due()) && look();
    }

    /** Only growth counts, since a collector may report room that it cannot use. */
    private boolean roomHasAppeared() {
        return freeBytes.getAsLong() - freeAtFailureBytes > 2 * HeapReserve.LEAST_BYTES;
    }

    /**
     * A thread that comes late was probably held up by a collection. Another thread is then still fighting for the heap,
     * and a look would only make that last longer. So it waits for a calm moment, though not for ever.
     */
    private boolean due() {
        long now = clockNanos.getAsLong();
        if (now - nextLookNanos > LATE_NANOS && now - lastLookNanos < LONGEST_WAIT_NANOS) {
            nextLookNanos = now + CALM_NANOS;
        }
        return now >= nextLookNanos;
    }

    /** Whether there is heap for a step now. */
    boolean look() {
        if (!available.getAsBoolean()) {
            failed();
            return false;
        }
        if (failedLooks != 0) {
            failedLooks = 0;
            nextLookNanos = 0;
        }
        return true;
    }

    private synchronized void failed() {
        long now = clockNanos.getAsLong();
        if (failedLooks == 0) {
            shortSinceNanos = now;
        }
        freeAtFailureBytes = freeBytes.getAsLong();
        lastLookNanos = now;
        nextLookNanos = now + LOOK_EVERY_NANOS;
        failedLooks = failedLooks + 1;
    }

    /** Whether the last look failed. */
    boolean isShort() {
        return failedLooks != 0;
    }

    long nextLookNanos() {
        return nextLookNanos;
    }

    /** Whether the shortage has lasted too long to be called passing. */
    boolean lasting() {
        return failedLooks >= LEAST_LOOKS && nextLookNanos - shortSinceNanos > LONGEST_SHORTAGE_NANOS;
    }
}
