package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TaskQueue;
import io.kvbridge.transport.rdma.verbs.PollSet;
import java.io.IOException;
import java.util.function.IntConsumer;

/** Carries tasks to one thread, which sleeps on it and on some descriptors. */
final class Mailbox {
    private final TaskQueue tasks = new TaskQueue();
    private final PollSet pollSet;
    private boolean sleeping;
    private volatile boolean closed;

    Mailbox(int... descriptors) throws IOException {
        pollSet = new PollSet(descriptors);
    }

    /** False if it is closed. Otherwise the task will run. If it throws, the task was not queued. */
    synchronized boolean post(Task task) {
        if (closed) {
            return false;
        }
        // The thread that this wakes needs the lock before it goes on, so it finds the task.
        wake();
        tasks.add(task);
        return true;
    }

    /** Refuses further tasks. */
    synchronized void close() {
        wake();
        closed = true;
    }

    /** Whether it is closed, and its last task has run. */
    boolean finished() {
        return closed && tasks.isEmpty();
    }

    /** As {@link TaskQueue#runAll}. */
    boolean runTasks() {
        return tasks.runAll();
    }

    /** As {@link PollSet#await}, unless a task is waiting. */
    void sleep(int millis, IntConsumer readable) {
        boolean idle;
        synchronized (this) {
            idle = tasks.isEmpty() && !closed;
            sleeping = idle;
        }
        try {
            pollSet.await(idle ? millis : 0, readable);
        } finally {
            synchronized (this) {
                sleeping = false;
            }
        }
    }

    /** Call it once it is closed, and its thread has ended or never started. */
    void free() {
        pollSet.close();
    }

    private void wake() {
        if (sleeping) {
            pollSet.wake();
            sleeping = false;
        }
    }
}
