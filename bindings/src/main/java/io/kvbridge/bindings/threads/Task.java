package io.kvbridge.bindings.threads;

import org.jspecify.annotations.Nullable;

/**
 * Work for another thread. Make it ahead of time where handing it over must not fail. If it runs out of memory it is run
 * again, so it must be safe to repeat from any point that allocates.
 */
public final class Task {
    /** What cancels work that never started. */
    public static final Runnable NOTHING = () -> {};

    final Runnable work;

    // Guarded by the one queue that the task is used with.
    boolean queued;

    @Nullable
    Task next;

    public Task(Runnable work) {
        this.work = work;
    }

    /** Runs it on the calling thread, once. */
    public void run() {
        work.run();
    }
}
