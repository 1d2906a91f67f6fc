package io.kvbridge.store.s3;

import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import java.io.IOException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A fixed number of threads, whose jobs always reach their last step, which gives their buffers back. */
final class Workers {
    private final ThreadPoolExecutor threads;
    private final Consumer<Throwable> failures;
    private volatile boolean closed;

    interface Job {
        void run() throws IOException, InterruptedException;
    }

    Workers(String name, int count, Figures figures, Count errors, Bucket bucket) {
        // A job that comes after the close runs on its caller, where it only gives its buffers back.
        threads = new ThreadPoolExecutor(
                count,
                count,
                1,
                TimeUnit.MINUTES,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform()
                        .daemon()
                        .name("kvbridge-s3-" + name + "-", 0)
                        .factory(),
                (job, _) -> job.run());
        threads.allowCoreThreadTimeOut(true);
        failures = failure -> figures.trouble(errors, bucket, failure);
    }

    /** Runs a job unless the tier is closed, and then {@code last} in any case. */
    void start(Job job, Runnable last) {
        threads.execute(() -> {
            try {
                if (!closed) {
                    job.run();
                }
            } catch (IOException | InterruptedException | RuntimeException e) {
                failures.accept(e);
            } finally {
                last.run();
            }
        });
    }

    /** Gives the jobs until a deadline, and then fails those that have not begun. */
    void close(long deadlineNanos) {
        threads.shutdown();
        try {
            boolean _ = threads.awaitTermination(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        closed = true;
        for (Runnable job; (job = threads.getQueue().poll()) != null; ) {
            job.run();
        }
    }

    void awaitEnd() throws InterruptedException {
        boolean _ = threads.awaitTermination(Long.MAX_VALUE, TimeUnit.NANOSECONDS);
    }
}
