package io.kvbridge.spi;

import java.util.concurrent.locks.LockSupport;

/** Waits on any thread while the heap may be full. */
public final class Pause {
    private Pause() {}

    /**
     * Waits at least this long, whatever wakes the thread. A virtual thread spins: the JDK needs heap to set its timer, and
     * never wakes it if that fails.
     */
    public static void nanos(long nanos) {
        long endNanos = System.nanoTime() + nanos;
        for (long left = nanos; left > 0; left = endNanos - System.nanoTime()) {
            if (Thread.currentThread().isVirtual()) {
                Thread.onSpinWait();
            } else {
                LockSupport.parkNanos(left);
            }
        }
    }
}
