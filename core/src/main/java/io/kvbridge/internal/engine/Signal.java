package io.kvbridge.internal.engine;

import io.kvbridge.internal.io.Monitor;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * A value that is set once, handed out as stages that callers cannot complete. Each stage is completed by a callback of
 * its own, so one that blocks holds up no other.
 *
 * @param <T> the value
 */
final class Signal<T extends @Nullable Object> {
    private final Monitor monitor;
    private final List<CompletableFuture<T>> waiting = new ArrayList<>();
    private @Nullable CompletionStage<T> done;

    Signal(Monitor monitor) {
        this.monitor = monitor;
    }

    void set(T value) {
        done = CompletableFuture.completedStage(value);
        waiting.forEach(future -> monitor.callBack(() -> future.complete(value)));
        waiting.clear();
    }

    CompletionStage<T> stage() {
        return monitor.call(() -> {
            if (done != null) {
                return done;
            }
            waiting.add(new CompletableFuture<>());
            return waiting.getLast().minimalCompletionStage();
        });
    }
}
