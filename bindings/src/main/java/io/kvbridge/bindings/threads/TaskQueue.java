package io.kvbridge.bindings.threads;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Tasks for one thread, in order. Adding one allocates nothing, and no shortage loses one. */
public final class TaskQueue {
    private volatile @Nullable Task first;
    private @Nullable Task last;

    /** It does nothing if the task is waiting already. Any thread may call. */
    public synchronized void add(Task task) {
        if (!task.queued) {
            task.queued = true;
            if (last == null) {
                first = task;
            } else {
                last.next = task;
            }
            last = task;
        }
    }

    public boolean isEmpty() {
        return first == null;
    }

    /**
     * Runs the tasks, and returns whether there were any. It throws what a task throws. A task that ran out of memory stays
     * first in the queue; one that threw anything else is dropped.
     */
    public boolean runAll() {
        boolean any = false;
        for (; !isEmpty(); any = true) {
            Task task = take();
            try {
                task.work.run();
            } catch (OutOfMemoryError e) {
                putBack(task);
                throw e;
            }
        }
        return any;
    }

    private synchronized Task take() {
        Task task = Objects.requireNonNull(first);
        first = task.next;
        last = task.next == null ? null : last;
        task.next = null;
        task.queued = false;
        return task;
    }

    private synchronized void putBack(Task task) {
        if (!task.queued) {
            task.queued = true;
            task.next = first;
            first = task;
            last = last == null ? task : last;
        }
    }
}
