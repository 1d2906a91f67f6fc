package io.kvbridge.internal.lock;

import java.util.concurrent.atomic.AtomicLong;

/** How much the bridge's lock is used. Only its holder writes, and any thread may read. */
public final class LockCounts {
    private final AtomicLong acquisitions = new AtomicLong();
    private final AtomicLong heldNanos = new AtomicLong();
    private final AtomicLong waits = new AtomicLong();
    private final AtomicLong waitedNanos = new AtomicLong();

    void held(long nanos) {
        add(acquisitions, 1);
        add(heldNanos, nanos);
    }

    void waited(long nanos) {
        add(waits, 1);
        add(waitedNanos, nanos);
    }

    private static void add(AtomicLong counter, long amount) {
        counter.setRelease(counter.getPlain() + amount);
    }

    public long acquisitions() {
        return acquisitions.get();
    }

    public long heldNanos() {
        return heldNanos.get();
    }

    public long waits() {
        return waits.get();
    }

    public long waitedNanos() {
        return waitedNanos.get();
    }
}
