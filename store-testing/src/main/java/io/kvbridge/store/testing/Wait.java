package io.kvbridge.store.testing;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits on a condition, for long enough that a busy machine does not matter. */
public final class Wait {
    private static final Duration LIMIT = Duration.ofSeconds(Long.getLong("waitSeconds", 120));

    private Wait() {}

    public static void until(String what, BooleanSupplier condition) {
        long deadline = System.nanoTime() + LIMIT.toNanos();
        for (long pause = 1; !condition.getAsBoolean(); pause = Math.min(50, pause * 2)) {
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError("waited " + LIMIT.toSeconds() + " s in vain until " + what);
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pause));
        }
    }
}
