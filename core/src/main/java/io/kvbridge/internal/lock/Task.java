package io.kvbridge.internal.lock;

import org.jspecify.annotations.Nullable;

/** An action in a queue. It carries its own links, so moving it between queues needs no heap. */
final class Task {
    final boolean ordered;

    @Nullable
    Runnable action;

    int failures;
    volatile @Nullable Task next;

    /** Its link in the list of tasks to try again. The ordered queue may still be using {@link #next}. */
    @Nullable
    Task nextFailed;

    Task(@Nullable Runnable action, boolean ordered) {
        this.action = action;
        this.ordered = ordered;
    }

    /** A first-in, first-out list that one thread uses at a time. */
    static final class Chain {
        private @Nullable Task first;
        private @Nullable Task last;

        void add(Task task) {
            if (last == null) {
                first = task;
            } else {
                last.next = task;
            }
            last = task;
        }

        /** Empties the list, and returns its first task, which leads to the others. */
        @Nullable
        Task takeAll() {
            Task all = first;
            first = null;
            last = null;
            return all;
        }
    }
}
