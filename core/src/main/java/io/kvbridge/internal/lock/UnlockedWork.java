package io.kvbridge.internal.lock;

import io.kvbridge.fencing.Timers;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What steps leave to be done once the lock is free: system calls, calls into transports, and hand-offs to other
 * threads. An action that throws is tried again later, so a passing shortage loses none.
 */
final class UnlockedWork {
    private final LongSupplier clockNanos;
    private final Runnable retryScheduled;
    private final Task.Chain unordered = new Task.Chain();
    private final AtomicBoolean runningOrdered = new AtomicBoolean();

    // The ordered queue. Steps add after the newest task, and the one running thread moves on from the last that ran.
    private volatile Task lastRun = new Task(null, true);
    private Task newest = lastRun;

    private @Nullable Task failed;
    private volatile long retryDueNanos = Timers.NEVER;
    private volatile boolean timersEnded;

    UnlockedWork(LongSupplier clockNanos, Runnable retryScheduled) {
        this.clockNanos = clockNanos;
        this.retryScheduled = retryScheduled;
    }

    /** Needs the bridge's lock. */
    void add(Task task) {
        if (task.ordered) {
            newest.next = task;
            newest = task;
        } else {
            unordered.add(task);
        }
    }

    /** Needs the bridge's lock. The caller passes the result to {@link #run} once it has unlocked. */
    @Nullable
    Task takeUnordered() {
        return unordered.takeAll();
    }

    /** Runs the ordered tasks, unless another thread is doing so, and then the given ones. It never throws. */
    void run(@Nullable Task taken) {
        while (lastRun.next != null && runningOrdered.compareAndSet(false, true)) {
            try {
                for (Task task = lastRun.next; task != null; task = task.next) {
                    lastRun = task;
                    attempt(task);
                }
            } finally {
                runningOrdered.set(false);
            }
        }
        for (Task task = taken; task != null; task = task.next) {
            attempt(task);
        }
    }

    private void attempt(Task task) {
        Runnable action = Objects.requireNonNull(task.action);
        try {
            action.run();
            task.action = null;
        } catch (Throwable failure) {
            if (Retries.worthAnother(failure, ++task.failures) && !schedule(task)) {
                Retries.insist(action);
            }
        }
    }

    /** Returns false if no timer will run any more. */
    private boolean schedule(Task task) {
        synchronized (this) {
            if (timersEnded) {
                return false;
            }
            task.nextFailed = failed;
            failed = task;
            retryDueNanos = Math.min(retryDueNanos, clockNanos.getAsLong() + Retries.pauseNanos(task.failures));
        }
        retryScheduled.run();
        return true;
    }

    long retryDueNanos() {
        return retryDueNanos;
    }

    /** Queues the failed tasks again. It needs the bridge's lock, and loses none if it runs out of heap. */
    synchronized void requeueFailed() {
        while (failed != null) {
            Task again = new Task(failed.action, failed.ordered);
            again.failures = failed.failures;
            add(again);
            failed = failed.nextFailed;
        }
        retryDueNanos = Timers.NEVER;
    }

    /** From now on, the thread on which an action fails tries it again itself. */
    void endTimers() {
        timersEnded = true;
    }
}
