package io.kvbridge.internal.engine;

import io.kvbridge.fencing.Timers;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * A closing bridge's short wait for its peers. A writer whose bytes are all in may not yet have heard so, and would take
 * a closed link for a failure.
 */
final class Farewell {
    private static final long MAX_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long LOOK_EVERY_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    private final Engine engine;
    private final Timers.Timer nextLook;
    private final long endNanos;
    private final CompletableFuture<Boolean> over = new CompletableFuture<>();

    private Farewell(Engine engine) {
        this.engine = engine;
        nextLook = engine.timers.timer(this::look);
        endNanos = engine.timers.nowNanos() + Math.min(engine.setup.graceNanos, MAX_NANOS);
    }

    /** Blocks, so the caller must not hold the lock. */
    static void await(Engine engine) {
        Farewell farewell = new Farewell(engine);
        engine.monitor.run(farewell::look);
        if (!farewell.over.isDone()) {
            engine.platform.await(farewell.over::isDone, farewell.over::join);
        }
    }

    private void look() {
        if (engine.quiet() || engine.timers.nowNanos() >= endNanos) {
            over.complete(true);
        } else {
            nextLook.set(LOOK_EVERY_NANOS);
        }
    }
}
