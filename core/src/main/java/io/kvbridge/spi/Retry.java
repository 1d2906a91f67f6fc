package io.kvbridge.spi;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Repeats work that runs out of heap, where giving it up would leave an operation without an end. The work must be safe to
 * start again after any allocation. Make a lambda before the point of no return, since that needs heap too.
 */
public final class Retry {
    private static final long PAUSE_NANOS = 10_000_000;

    /** Longer than a bridge outlasts a full heap, so that it has stopped and said so by then. */
    private static final long PATIENCE_NANOS = 15_000_000_000L;

    private Retry() {}

    public static void run(Runnable work) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                work.run();
                return;
            } catch (OutOfMemoryError e) {
                pauseOrThrow(startNanos, e);
            }
        }
    }

    /** For a stage's action, whose errors nobody would hear of. */
    public static <T extends @Nullable Object> Consumer<T> action(Consumer<T> work) {
        return value -> {
            for (long startNanos = System.nanoTime(); ; ) {
                try {
                    work.accept(value);
                    return;
                } catch (OutOfMemoryError e) {
                    pauseOrThrow(startNanos, e);
                }
            }
        };
    }

    /** For such a loop where no lambda could be made beforehand. */
    public static void pauseOrThrow(long startNanos, OutOfMemoryError error) {
        if (System.nanoTime() - startNanos > PATIENCE_NANOS) {
            throw error;
        }
        Pause.nanos(PAUSE_NANOS);
    }
}
