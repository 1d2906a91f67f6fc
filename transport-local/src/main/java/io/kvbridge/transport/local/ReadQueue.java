package io.kvbridge.transport.local;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.TimedWait;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.RunPairs;
import java.util.Deque;
import java.util.LinkedList;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Shares reads out among the reading threads, a batch at a time and in turn. A read has stopped when no thread is in it. */
final class ReadQueue {
    private static final String CANCELLED = "the read was cancelled";
    private static final long CLOSE_NANOS = 2_000_000_000;

    /** What one thread reads with. */
    interface Reader {
        /** Takes the next batch of runs. Other threads wait meanwhile. */
        void load(RunPairs runs);

        /** Reads the batch; returns why that failed, or null. */
        @Nullable
        String read(int pid);
    }

    private final class Read implements Runnable {
        final int pid;
        final RunPairs runs;
        final Completion completion;
        int threadsInside;
        boolean queued = true;

        @Nullable
        String failure;

        Read(int pid, RunPairs runs, Completion completion) {
            this.pid = pid;
            this.runs = runs;
            this.completion = completion;
        }

        /** Cancels it. */
        @Override
        public void run() {
            if (withdraw(this, CANCELLED)) {
                complete();
            }
        }

        void complete() {
            if (failure != null) {
                completion.failed(failure);
            }
            completion.stopped();
        }
    }

    private final String threadName;
    private final Supplier<Reader> newReader;
    private final Thread[] threads;
    private int started;

    // An ArrayDeque that runs out of memory while it grows loses all that it holds.
    @SuppressWarnings("JdkObsolete")
    private final Deque<Read> reads = new LinkedList<>();

    private boolean closed;

    ReadQueue(String threadName, int threadCount, Supplier<Reader> newReader) {
        this.threadName = threadName;
        this.newReader = newReader;
        threads = new Thread[threadCount];
    }

    /** Returns what cancels the read. If it throws, nothing was queued. */
    synchronized Runnable add(int pid, RunPairs runs, Completion completion) {
        if (closed) {
            throw new IllegalStateException("the path is closed");
        }
        for (; started < threads.length; started++) {
            Reader reader = newReader.get();
            threads[started] =
                    Thread.ofPlatform().name(threadName + started).daemon().start(() -> work(reader));
        }
        Read read = new Read(pid, runs, completion);
        reads.add(read);
        notifyAll();
        return read;
    }

    void close() {
        synchronized (this) {
            closed = true;
            notifyAll();
        }
        long deadlineNanos = System.nanoTime() + CLOSE_NANOS;
        for (int i = 0; i < started; i++) {
            TimedWait.join(threads[i], deadlineNanos);
        }
    }

    /** Hands out no more of the read; returns whether that has ended it. */
    private synchronized boolean withdraw(Read read, String cause) {
        if (!read.queued) {
            return false;
        }
        read.queued = false;
        read.failure = cause;
        reads.remove(read);
        return read.threadsInside == 0;
    }

    private void work(Reader reader) {
        while (true) {
            Read read = null;
            String failure;
            Throwable unexpected = null;
            try {
                synchronized (this) {
                    read = enterNext();
                    if (read == null) {
                        return;
                    }
                    reader.load(read.runs);
                    read.queued = read.runs.remaining() > 0 && reads.add(read);
                }
                failure = reader.read(read.pid);
            } catch (InterruptedException e) {
                // Only closing ends this thread, or a queued read would never get its proof.
                continue;
            } catch (RuntimeException | Error e) {
                unexpected = e;
                failure = Shortage.describe(e);
            }
            if (read != null && leave(read, failure)) {
                read.complete();
            }
            if (unexpected != null) {
                Shortage.report(unexpected);
            }
        }
    }

    /** Waits for a read, and takes it off the queue; null once closed. */
    private synchronized @Nullable Read enterNext() throws InterruptedException {
        while (reads.isEmpty() && !closed) {
            wait();
        }
        Read read = reads.poll();
        if (read != null) {
            read.threadsInside++;
        }
        return read;
    }

    /** Returns whether this was the last thread in a read that has no more to hand out. */
    private synchronized boolean leave(Read read, @Nullable String failure) {
        if (failure != null) {
            withdraw(read, failure);
            read.failure = failure;
        }
        return --read.threadsInside == 0 && !read.queued;
    }
}
