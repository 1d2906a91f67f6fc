package io.kvbridge.cli.peer;

import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;

/** Waits with a time limit, and does not cancel what it waits for. */
public final class Waits {
    private Waits() {}

    /** Whether the stage completes in time. */
    public static boolean within(CompletionStage<?> stage, Duration limit) {
        return stage.toCompletableFuture()
                .handle((_, _) -> true)
                .completeOnTimeout(false, limit.toNanos(), TimeUnit.NANOSECONDS)
                .join();
    }
}
