package io.kvbridge.bindings.threads;

import java.time.Duration;

/** A wait with a time limit, such as joining a thread. */
public interface TimedWait {
    /** Returns whether the awaited thing has happened. */
    boolean await(long nanos) throws InterruptedException;

    /** Waits until a deadline of {@link System#nanoTime}. An interrupt is kept for the caller, and does not end the wait. */
    static boolean until(long deadlineNanos, TimedWait wait) {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return wait.await(deadlineNanos - System.nanoTime());
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Returns whether the thread has ended by the deadline. One that never started counts as ended. */
    static boolean join(Thread thread, long deadlineNanos) {
        return !thread.isAlive() || until(deadlineNanos, nanos -> thread.join(Duration.ofNanos(nanos)));
    }
}
