package io.kvbridge.internal.engine;

import io.kvbridge.fencing.Fate;
import io.kvbridge.internal.io.Monitor;
import io.kvbridge.spi.Completion;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One piece of work that a device or a puller does on memory. Its fate cannot settle without the leg's proof. */
final class Leg implements Completion {
    private final Monitor monitor;
    private final Fate<?> fate;
    private final Consumer<String> onFailure;
    private final Consumer<Leg> onStopped;
    private final AtomicBoolean proven = new AtomicBoolean();
    private volatile @Nullable String failure;
    private Runnable cancel = () -> {};

    /** Both steps run under the lock, and {@code onFailure}, which may be repeated, before {@code onStopped}. */
    Leg(Monitor monitor, Fate<?> fate, Consumer<String> onFailure, Consumer<Leg> onStopped) {
        this.monitor = monitor;
        this.fate = fate;
        this.onFailure = onFailure;
        this.onStopped = onStopped;
    }

    /** {@code work} starts it, and returns what cancels it. If that throws, there is a failure and no proof. */
    void start(Function<Completion, Runnable> work) {
        fate.owe();
        try {
            cancel = work.apply(this);
        } catch (RuntimeException e) {
            failed(e.toString());
        }
    }

    void cancel() {
        if (!proven.get()) {
            cancel.run();
        }
    }

    @Override
    public void failed(String cause) {
        if (!proven.get()) {
            failure = cause;
            monitor.run(() -> onFailure.accept(cause));
        }
    }

    @Override
    public void stopped() {
        if (proven.compareAndSet(false, true)) {
            monitor.run(() -> {
                String cause = failure;
                if (cause != null) {
                    onFailure.accept(cause);
                }
                onStopped.accept(this);
                fate.prove();
            });
        }
    }
}
