package io.kvbridge.internal.op;

import io.kvbridge.fencing.Fate;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Completion;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One piece of work that a device or a puller does on memory. It retains its operation or attempt until the
 * proof that it has stopped. Reporting to it needs no heap, and never throws.
 */
public final class Leg implements Completion {
    private final Monitor monitor;
    private final Fate<?> fate;
    private final Consumer<String> onFailure;
    private final Consumer<Leg> onStopped;
    private final AtomicBoolean proven = new AtomicBoolean();
    private final Runnable reportFailure = this::reportFailure;
    private final Runnable reportStopped = this::reportStopped;
    private volatile @Nullable String failure;
    private volatile @Nullable Throwable thrown;
    private volatile @Nullable Runnable cancel;
    private boolean released;

    /** Both are steps. {@code onFailure} may be repeated, and never follows {@code onStopped}. */
    public Leg(Monitor monitor, Fate<?> fate, Consumer<String> onFailure, Consumer<Leg> onStopped) {
        this.monitor = monitor;
        this.fate = fate;
        this.onFailure = onFailure;
        this.onStopped = onStopped;
    }

    /**
     * {@code work} starts it without the lock, and returns what cancels it. A throw is a failure, but no proof.
     */
    public void start(Function<Completion, Runnable> work) {
        fate.retain();
        monitor.inOrder(() -> {
            try {
                cancel = work.apply(this);
            } catch (Throwable e) {
                thrown = e;
                monitor.run(reportFailure);
            }
        });
    }

    public void cancel() {
        monitor.inOrder(() -> {
            Runnable stop = cancel;
            if (stop != null && !proven.get()) {
                stop.run();
            }
        });
    }

    @Override
    public void failed(String cause) {
        if (!proven.get()) {
            failure = cause;
            monitor.run(reportFailure);
        }
    }

    @Override
    public void stopped() {
        if (proven.compareAndSet(false, true)) {
            monitor.run(reportStopped);
        }
    }

    private void reportFailure() {
        Throwable error = thrown;
        String cause = error == null ? failure : Result.describe(error);
        if (cause != null && !released) {
            onFailure.accept(cause);
        }
    }

    private void reportStopped() {
        reportFailure();
        released = true;
        onStopped.accept(this);
        fate.release();
    }
}
