package io.kvbridge.internal.io;

import io.kvbridge.fencing.Timers;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one lock over a bridge's ledgers, timers and protocol state. Bytes never move under it: {@link Inbound} and
 * {@link Outbound} pin the attempt and {@link #pause} around each copy and system call, so threads move data side by
 * side while every decision is taken in one order.
 */
public final class Monitor {
    private static final Logger LOG = LoggerFactory.getLogger(Monitor.class);
    /** The lock is held for about a microsecond, and sleeping on it costs fifty. */
    private static final int SPINS = 400;

    private final ReentrantLock lock = new ReentrantLock();
    private final Timers timers;
    private final Runnable earlierTimer;
    private final Executor callbackExecutor;
    private final ArrayDeque<Runnable> deferred = new ArrayDeque<>();
    private final ArrayDeque<Connection> unflushed = new ArrayDeque<>();
    private final List<Runnable> callbacks = new ArrayList<>();
    private volatile long nextDueNanos = Timers.NEVER;

    /** {@code earlierTimer} is told when {@link #nextDueNanos} has moved forward. */
    public Monitor(LongSupplier clockNanos, Runnable earlierTimer, Executor callbackExecutor) {
        this.timers = new Timers(clockNanos);
        this.earlierTimer = earlierTimer;
        this.callbackExecutor = callbackExecutor;
    }

    public Timers timers() {
        return timers;
    }

    /** When the next timer is due. It needs no lock. */
    public long nextDueNanos() {
        return nextDueNanos;
    }

    /** Runs a caller's step under the lock, and lets it throw. */
    public <T extends @Nullable Object> T call(Supplier<T> step) {
        resume();
        try {
            return step.get();
        } finally {
            exit();
        }
    }

    /** Runs a step under the lock, from any thread. If this thread is within another step, it comes after that. */
    public void run(Runnable step) {
        if (lock.isHeldByCurrentThread()) {
            deferred.add(step);
        } else {
            resume();
            guarded(step);
            exit();
        }
    }

    /** Runs users' code on the callback executor, once the lock is free. */
    public void callBack(Runnable callback) {
        callbacks.add(callback);
    }

    void flushOnExit(Connection connection) {
        unflushed.add(connection);
    }

    void pause() {
        lock.unlock();
    }

    void resume() {
        for (int spin = 0; spin < SPINS; spin++) {
            if (!lock.isLocked() && lock.tryLock()) {
                return;
            }
            Thread.onSpinWait();
        }
        lockSlowly();
    }

    @SuppressWarnings("LockNotBeforeTry") // pause and exit unlock
    private void lockSlowly() {
        lock.lock();
    }

    private void exit() {
        if (lock.getHoldCount() > 1) {
            lock.unlock();
            return;
        }
        while (!deferred.isEmpty() || !unflushed.isEmpty()) {
            guarded(deferred.isEmpty() ? unflushed.remove()::flushNow : deferred.remove());
        }
        long due = timers.nextDueNanos();
        boolean earlier = due < nextDueNanos;
        nextDueNanos = due;
        List<Runnable> ready = List.copyOf(callbacks);
        callbacks.clear();
        lock.unlock();
        if (earlier) {
            earlierTimer.run();
        }
        ready.forEach(this::dispatch);
    }

    private void dispatch(Runnable callback) {
        Runnable logged = () -> {
            try {
                callback.run();
            } catch (RuntimeException e) {
                LOG.warn("A callback threw", e);
            }
        };
        try {
            callbackExecutor.execute(logged);
        } catch (RuntimeException | Error e) {
            // A lost callback would leave the engine's blocks unfreed for ever.
            Thread.startVirtualThread(logged);
        }
    }

    /** A bug in one step must not take the lock, or the thread that serves every peer, with it. */
    private static void guarded(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException | Error e) {
            LOG.error("A step of the bridge failed; please report this", e);
        }
    }
}
