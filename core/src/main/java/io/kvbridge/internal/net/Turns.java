package io.kvbridge.internal.net;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/**
 * Who drives a loop: its own thread, or one waiting caller that has borrowed it. After a caller is done the owner stays
 * away a little longer, because a caller that waits once usually waits again at once, and each change of hands costs
 * more than a small copy does.
 */
final class Turns {
    /** The most that work for others can be held up by the owner staying away. */
    private static final long LINGER_NANOS = 250_000;

    private final Thread owner;
    private final LongSupplier clock;
    private final AtomicBoolean asked = new AtomicBoolean();
    private final AtomicBoolean taken = new AtomicBoolean();
    private final AtomicInteger blockedCallers = new AtomicInteger();
    private boolean borrowed;
    private volatile long awayUntilNanos;
    private volatile boolean ownerParked;

    Turns(Thread owner, LongSupplier clock) {
        this.owner = owner;
        this.clock = clock;
    }

    boolean wanted() {
        return asked.get();
    }

    /** Asks for the loop; false if another caller has. After true, {@link #giveBack} must follow. */
    boolean ask() {
        return asked.compareAndSet(false, true);
    }

    /** Waits for the owner to end its turn; false if the wait became needless. */
    @SuppressWarnings("ThreadPriorityCheck") // the owner may need this very core to end its turn
    boolean borrow(BooleanSupplier needless) {
        long giveUpNanos = clock.getAsLong() + 4 * LINGER_NANOS;
        while (!taken.compareAndSet(false, true)) {
            if (needless.getAsBoolean() || clock.getAsLong() > giveUpNanos) {
                return false;
            }
            Thread.yield();
        }
        borrowed = true;
        return true;
    }

    void giveBack(boolean likelyToReturn) {
        boolean linger = likelyToReturn && blockedCallers.get() == 0;
        awayUntilNanos = linger ? clock.getAsLong() + LINGER_NANOS : 0;
        if (borrowed) {
            borrowed = false;
            taken.set(false);
        }
        asked.set(false);
        if (!linger || ownerParked) {
            ownerParked = false;
            LockSupport.unpark(owner);
        }
    }

    /** Runs a wait that depends on somebody else taking the turns. */
    void whileBlocked(Runnable block) {
        blockedCallers.incrementAndGet();
        try {
            recall();
            block.run();
        } finally {
            blockedCallers.decrementAndGet();
        }
    }

    /** Brings the owner back at once if it is only staying away. */
    void recall() {
        if (awayUntilNanos != 0) {
            awayUntilNanos = 0;
            LockSupport.unpark(owner);
        }
    }

    void takeAsOwner() {
        while (true) {
            long awayNanos = awayUntilNanos - clock.getAsLong();
            if (awayNanos > 0) {
                // Longer than needed at times, but a caller that keeps coming back is then disturbed less often.
                LockSupport.parkNanos(LINGER_NANOS);
            } else if (asked.get()) {
                ownerParked = true;
                if (asked.get()) {
                    LockSupport.park();
                }
                ownerParked = false;
            } else if (taken.compareAndSet(false, true)) {
                return;
            }
        }
    }

    void leaveAsOwner() {
        taken.set(false);
    }
}
