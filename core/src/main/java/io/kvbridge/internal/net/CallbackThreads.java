package io.kvbridge.internal.net;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;

/**
 * The default executor of callbacks, which gives each a virtual thread.
 *
 * <p>If the JDK's scheduler once fails to start a carrier thread, it may queue later virtual threads and never
 * run them. So after such a failure callbacks get platform threads, until a virtual thread is seen to run again.
 */
final class CallbackThreads implements Executor {
    private final Queue<Runnable> waiting = new ConcurrentLinkedQueue<>();
    private final Executor virtualThreads;
    private final Executor platformThreads;
    private volatile boolean schedulerFailed;

    CallbackThreads(Executor virtualThreads, Executor platformThreads) {
        this.virtualThreads = virtualThreads;
        this.platformThreads = platformThreads;
    }

    @Override
    public void execute(Runnable callback) {
        waiting.add(callback);
        try {
            if (schedulerFailed || !startVirtual()) {
                // Other callbacks may have been handed to the scheduler just as it failed.
                for (int left = waiting.size(); left > 0; left--) {
                    platformThreads.execute(this::runOne);
                }
            }
        } catch (Throwable noThread) {
            waiting.remove(callback);
            throw noThread;
        }
    }

    private boolean startVirtual() {
        try {
            virtualThreads.execute(() -> {
                schedulerFailed = false;
                runOne();
            });
            return true;
        } catch (OutOfMemoryError noCarrier) {
            schedulerFailed = true;
            return false;
        }
    }

    private void runOne() {
        Runnable callback = waiting.poll();
        if (callback != null) {
            callback.run();
        }
    }
}
