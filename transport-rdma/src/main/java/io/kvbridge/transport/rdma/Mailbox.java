package io.kvbridge.transport.rdma;

import io.kvbridge.transport.rdma.verbs.Waiter;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.IntConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries tasks to one thread, which sleeps on it and on some descriptors. */
final class Mailbox {
    private static final Logger LOG = LoggerFactory.getLogger(Mailbox.class);

    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final Waiter waiter;
    private boolean sleeping;
    private volatile boolean closed;

    Mailbox(int... descriptors) throws IOException {
        waiter = new Waiter(descriptors);
    }

    /** False if it is closed. Otherwise the task will run. */
    synchronized boolean post(Runnable task) {
        if (closed) {
            return false;
        }
        tasks.add(task);
        wake();
        return true;
    }

    /** Refuses further tasks. The owner then calls {@link #finish}. */
    synchronized void close() {
        closed = true;
        wake();
    }

    boolean closed() {
        return closed;
    }

    /** Returns whether there were any. */
    boolean runTasks() {
        boolean any = false;
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            any = true;
            try {
                task.run();
            } catch (RuntimeException e) {
                LOG.error("A task of the rdma path failed", e);
            }
        }
        return any;
    }

    /** As {@link Waiter#await}, unless a task is waiting. */
    void sleep(int millis, IntConsumer readable) {
        boolean idle;
        synchronized (this) {
            idle = tasks.isEmpty() && !closed;
            sleeping = idle;
        }
        waiter.await(idle ? millis : 0, readable);
        synchronized (this) {
            sleeping = false;
        }
    }

    /** Runs the last tasks, and frees it. */
    void finish() {
        runTasks();
        waiter.close();
    }

    private void wake() {
        if (sleeping) {
            sleeping = false;
            waiter.wake();
        }
    }
}
