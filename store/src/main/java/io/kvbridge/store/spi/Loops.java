package io.kvbridge.store.spi;

import java.util.concurrent.locks.LockSupport;

/** Keeps a background loop going through a shortage of heap or threads. */
public final class Loops {
    private static final long PAUSE_NANOS = 100_000_000;

    private Loops() {}

    /** A task that runs {@code loop} until it returns, and starts it again after each {@link OutOfMemoryError}. */
    public static Runnable outlastingShortages(Runnable loop) {
        // Linking this call may allocate, so it is done now.
        LockSupport.parkNanos(0);
        return () -> {
            while (true) {
                try {
                    loop.run();
                    return;
                } catch (OutOfMemoryError e) {
                    LockSupport.parkNanos(PAUSE_NANOS);
                }
            }
        };
    }
}
