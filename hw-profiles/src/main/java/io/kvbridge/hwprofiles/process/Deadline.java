package io.kvbridge.hwprofiles.process;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** A moment on the monotonic clock. */
public final class Deadline {
    private static final long POLL_NANOS = 20_000_000;

    private final long nanos;

    private Deadline(long nanos) {
        this.nanos = nanos;
    }

    public static Deadline in(Duration time) {
        return new Deadline(System.nanoTime() + time.toNanos());
    }

    /** The moment that another process of this machine gave as {@link #epochMillis}. */
    public static Deadline atEpochMillis(long millis) {
        return in(Duration.ofMillis(millis - System.currentTimeMillis()));
    }

    public long epochMillis() {
        return System.currentTimeMillis() + left().toMillis();
    }

    public Duration left() {
        return Duration.ofNanos(Math.max(0, nanos - System.nanoTime()));
    }

    public boolean passed() {
        return left().isZero();
    }

    public Deadline orSooner(Deadline other) {
        return nanos - other.nanos <= 0 ? this : other;
    }

    /** Sleeps briefly between two polls. Returns false if the deadline had already passed. */
    public boolean pause() {
        long left = left().toNanos();
        LockSupport.parkNanos(Math.min(left, POLL_NANOS));
        return left > 0;
    }
}
