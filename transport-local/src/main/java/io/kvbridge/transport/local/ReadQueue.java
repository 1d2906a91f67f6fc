package io.kvbridge.transport.local;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.RunPairs;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Shares pulls out among the reading threads, a batch at a time and in turn. A pull has stopped when no thread is in it. */
final class ReadQueue {
    private static final long CLOSE_MILLIS = 2000;

    private static final class Pull {
        final int pid;
        final RunPairs runs;
        final Completion completion;
        int readers;
        boolean queued = true;

        @Nullable
        String failure;

        Pull(int pid, RunPairs runs, Completion completion) {
            this.pid = pid;
            this.runs = runs;
            this.completion = completion;
        }
    }

    private final int threadCount;
    private final List<Thread> threads = new ArrayList<>();
    private final ArrayDeque<Pull> pulls = new ArrayDeque<>();
    private boolean closed;

    ReadQueue(int threadCount) {
        this.threadCount = threadCount;
    }

    /** Returns what cancels the pull. */
    synchronized Runnable add(int pid, RunPairs runs, Completion completion) {
        while (threads.size() < threadCount) {
            threads.add(Thread.ofPlatform()
                    .name("kvbridge-cma-" + threads.size())
                    .daemon()
                    .start(this::work));
        }
        Pull pull = new Pull(pid, runs, completion);
        pulls.add(pull);
        notifyAll();
        return () -> cancel(pull);
    }

    private void cancel(Pull pull) {
        if (withdraw(pull, "the read was cancelled")) {
            complete(pull);
        }
    }

    /** Hands out no more of the pull; returns whether that has ended it. */
    private synchronized boolean withdraw(Pull pull, String cause) {
        if (!pull.queued) {
            return false;
        }
        pull.queued = false;
        pull.failure = cause;
        pulls.remove(pull);
        return pull.readers == 0;
    }

    private void work() {
        try (ProcessReader reader = new ProcessReader()) {
            for (Pull pull = next(reader); pull != null; pull = next(reader)) {
                if (leave(pull, reader.read(pull.pid))) {
                    complete(pull);
                }
            }
        }
    }

    /** Loads the reader with the next batch, and returns whose it is; null once closed. */
    private synchronized @Nullable Pull next(ProcessReader reader) {
        while (pulls.isEmpty() && !closed) {
            try {
                wait();
            } catch (InterruptedException e) {
                // Only close ends this thread, or a queued pull would never get its proof.
            }
        }
        Pull pull = pulls.poll();
        if (pull != null) {
            reader.load(pull.runs);
            pull.readers++;
            pull.queued = pull.runs.remaining() > 0 && pulls.add(pull);
        }
        return pull;
    }

    /** Returns whether this was the pull's last reader. */
    private synchronized boolean leave(Pull pull, @Nullable String failure) {
        if (failure != null) {
            withdraw(pull, failure);
            pull.failure = failure;
        }
        return --pull.readers == 0 && !pull.queued;
    }

    private static void complete(Pull pull) {
        if (pull.failure != null) {
            pull.completion.failed(pull.failure);
        }
        pull.completion.stopped();
    }

    void close() {
        List<Thread> running;
        synchronized (this) {
            closed = true;
            running = List.copyOf(threads);
            notifyAll();
        }
        try {
            for (Thread thread : running) {
                thread.join(CLOSE_MILLIS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
