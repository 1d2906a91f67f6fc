package io.kvbridge.internal.lock;

import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A task for an executor. One that throws may still have queued the task, so a second hand-off must not repeat
 * it.
 */
final class Once implements Runnable {
    private final AtomicBoolean started = new AtomicBoolean();
    private final Runnable task;

    Once(Runnable task) {
        this.task = task;
    }

    @Override
    public void run() {
        if (started.compareAndSet(false, true)) {
            try {
                task.run();
            } catch (Throwable e) {
                Log.failure("A callback threw", e);
            }
        }
    }
}
