package io.kvbridge.kv;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.spi.Retry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Tells a scheduler what has become of its operations, by ids of its own. A poll costs the same however many are
 * pending, and allocates nothing if nothing has happened. Any thread may call.
 */
public final class CompletionQueue {
    private List<Event> events = new ArrayList<>();
    private volatile boolean hasEvents;
    private int pending;

    /** An empty queue. It holds no resource, and needs no closing. */
    public CompletionQueue() {}

    /**
     * Something that happened to an operation. One that is neither {@link #settled} nor {@link #quarantined} is early
     * word of a failure: the scheduler may recompute elsewhere, but the blocks are still held.
     */
    public static final class Event {
        private final long id;
        private final Kind kind;
        private final Outcome outcome;

        private Event(long id, Kind kind, Outcome outcome) {
            this.id = id;
            this.kind = kind;
            this.outcome = outcome;
        }

        /** The id that the operation is watched under. */
        public long id() {
            return id;
        }

        /** The operation's verdict. */
        public Outcome outcome() {
            return outcome;
        }

        /** True for an operation's last event: nothing can touch its memory any more. */
        public boolean settled() {
            return kind == Kind.SETTLED;
        }

        /** True if there is no proof that the operation has stopped. Its blocks stay held, perhaps for good. */
        public boolean quarantined() {
            return kind == Kind.QUARANTINED;
        }

        @Override
        public String toString() {
            return id + " " + kind + ": " + outcome;
        }
    }

    /** In the order in which one operation's events come. */
    private enum Kind {
        NONE,
        FAILED,
        QUARANTINED,
        SETTLED
    }

    private final class Watch {
        private final long id;
        private Kind last = Kind.NONE;

        Watch(long id) {
            this.id = id;
        }

        /** An operation's stages complete on different threads, so an event that has been overtaken is dropped. */
        void report(Kind kind, Outcome outcome) {
            synchronized (CompletionQueue.this) {
                if (kind.compareTo(last) > 0) {
                    events.add(new Event(id, kind, outcome));
                    last = kind;
                    hasEvents = true;
                    CompletionQueue.this.notifyAll();
                }
            }
        }
    }

    /** Reports an operation under an id. It gives exactly one settled event, after any other. Ids need not be unique. */
    public void watch(long id, Operation operation) {
        Watch watch = new Watch(id);
        Runnable listen = () -> {
            var _ = operation.settled().thenAccept(Retry.action(outcome -> watch.report(Kind.SETTLED, outcome)));
            var _ = operation
                    .quarantined()
                    .thenAccept(Retry.action(outcome -> watch.report(Kind.QUARANTINED, outcome)));
            var _ = operation
                    .verdict()
                    .thenAccept(Retry.action(
                            outcome -> watch.report(outcome.succeeded() ? Kind.NONE : Kind.FAILED, outcome)));
        };
        synchronized (this) {
            pending++;
        }
        Retry.run(listen);
    }

    /** Takes all that has happened since the last poll, oldest first. It never blocks. */
    public List<Event> poll() {
        return hasEvents ? take() : List.of();
    }

    /** As {@link #poll()}, but waits this long for a first event. An interrupt ends the wait, and stays set. */
    public synchronized List<Event> poll(Duration timeout) {
        long start = System.nanoTime();
        long nanos = TimeUnit.NANOSECONDS.convert(timeout);
        try {
            for (long left = nanos; !hasEvents && left > 0; left = nanos - (System.nanoTime() - start)) {
                TimeUnit.NANOSECONDS.timedWait(this, left);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return poll();
    }

    /** How many watched operations have not yet been reported as settled by a poll. */
    public synchronized int pending() {
        return pending;
    }

    private synchronized List<Event> take() {
        List<Event> taken = events;
        events = new ArrayList<>();
        hasEvents = false;
        for (int index = 0; index < taken.size(); index++) {
            pending -= taken.get(index).settled() ? 1 : 0;
        }
        return taken;
    }
}
