package io.kvbridge.store.internal.node;

import java.util.concurrent.TimeUnit;

/** The bytes that a tier has been lent for reads, or for writes, and whether it is getting on with them. */
final class Backlog {
    /** A tier that has ended nothing for this long is skipped until it does. */
    private static final long STALL_NANOS = TimeUnit.SECONDS.toNanos(5);

    private long bytes;
    private long progressNanos;

    synchronized void add(long more) {
        progressNanos = bytes == 0 ? System.nanoTime() : progressNanos;
        bytes += more;
    }

    synchronized void ended(long fewer) {
        bytes -= fewer;
        progressNanos = System.nanoTime();
        notifyAll();
    }

    synchronized long bytes() {
        return bytes;
    }

    synchronized boolean stalled() {
        return bytes > 0 && System.nanoTime() - progressNanos > STALL_NANOS;
    }

    /** Waits until at most so many bytes are left, unless the tier stalls, and returns whether they are. */
    synchronized boolean awaitAtMost(long most, long deadlineNanos) throws InterruptedException {
        while (bytes > most && !stalled() && deadlineNanos - System.nanoTime() > 0) {
            long now = System.nanoTime();
            TimeUnit.NANOSECONDS.timedWait(this, Math.min(deadlineNanos - now, progressNanos + STALL_NANOS - now));
        }
        return bytes <= most;
    }
}
