package io.kvbridge.fencing;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Counts the threads that are touching a copy's memory, without a lock. Once it is closed no thread can start, so the
 * count reaching zero proves that none ever will again.
 */
public final class Pins {
    private static final int CLOSED = Integer.MIN_VALUE;

    private final AtomicInteger countAndClosedBit = new AtomicInteger();

    public boolean isClosed() {
        return countAndClosedBit.get() < 0;
    }

    /** Returns whether the caller may touch the memory, until it calls {@link #unpin}. */
    public boolean pin() {
        for (int seen = countAndClosedBit.get(); seen >= 0; seen = countAndClosedBit.get()) {
            if (countAndClosedBit.compareAndSet(seen, seen + 1)) {
                return true;
            }
        }
        return false;
    }

    /** Returns true if this was the last pin after {@link #close}. The caller then reports the proof. */
    public boolean unpin() {
        int before = countAndClosedBit.getAndDecrement();
        Invariant.check((before & ~CLOSED) > 0, "only what was pinned is unpinned");
        return before - 1 == CLOSED;
    }

    /** Refuses all later pins. Returns true if there is none now; otherwise the last {@link #unpin} will. */
    public boolean close() {
        int before = countAndClosedBit.getAndAdd(CLOSED);
        Invariant.check(before >= 0, "pins are closed once");
        return before == 0;
    }
}
