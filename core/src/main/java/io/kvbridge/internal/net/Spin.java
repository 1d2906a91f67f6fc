package io.kvbridge.internal.net;

import java.util.function.LongSupplier;

/**
 * How long a loop goes on polling after its last work. Polling pays only while nobody else wants the core: on a crowded
 * one the poller waits out whole time slices, or keeps its own peer from running, where a sleeper would be woken at
 * once. So a loop that finds its core taken stops polling for a while, and for longer each time that it stays so.
 */
final class Spin {
    private static final long OFFER_AFTER_NANOS = 30_000;

    /** An offer of the core that nobody takes returns well within this. */
    private static final long TAKEN_NANOS = 25_000;

    private static final long FIRST_PAUSE_NANOS = 500_000;
    private static final long LONGEST_PAUSE_NANOS = 64_000_000;

    /** A core that is taken again this soon after a pause is still crowded. */
    private static final long RELAPSE_NANOS = 8_000_000;

    private final long longestNanos;
    private final LongSupplier clock;
    private final Runnable offerCore;
    private long pauseNanos;
    private volatile long pausedUntilNanos;

    Spin(long longestNanos, LongSupplier clock, Runnable offerCore) {
        this.longestNanos = longestNanos;
        this.clock = clock;
        this.offerCore = offerCore;
        pausedUntilNanos = clock.getAsLong();
    }

    long longestNanos() {
        return longestNanos;
    }

    /** Any thread may ask. */
    boolean pays(long nowNanos) {
        return longestNanos > 0 && nowNanos >= pausedUntilNanos;
    }

    /** Whether to poll once more, after so long with nothing to do. Only the loop's driver asks. */
    boolean again(long nowNanos, long idleNanos) {
        if (idleNanos > longestNanos || !pays(nowNanos)) {
            return false;
        }
        if (idleNanos > OFFER_AFTER_NANOS) {
            offerCore.run();
            long backNanos = clock.getAsLong();
            if (backNanos - nowNanos > TAKEN_NANOS) {
                boolean relapse = nowNanos - pausedUntilNanos < RELAPSE_NANOS;
                pauseNanos = Math.clamp(relapse ? 2 * pauseNanos : 0, FIRST_PAUSE_NANOS, LONGEST_PAUSE_NANOS);
                pausedUntilNanos = backNanos + pauseNanos;
            }
        }
        return true;
    }
}
