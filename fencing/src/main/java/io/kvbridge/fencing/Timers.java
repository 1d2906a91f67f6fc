package io.kvbridge.fencing;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;

/** Things to do at a time on a clock that is passed in. Each is due on its own, and is set or cleared in log time. */
public final class Timers {
    /** What {@link #nextDueNanos} gives when no timer is set. */
    public static final long NEVER = Long.MAX_VALUE;

    private final LongSupplier clockNanos;
    private final List<Timer> heap = new ArrayList<>();

    /** Takes a clock that starts near zero and never goes back. */
    public Timers(LongSupplier clockNanos) {
        this.clockNanos = clockNanos;
    }

    public long nowNanos() {
        return clockNanos.getAsLong();
    }

    public long nextDueNanos() {
        return heap.isEmpty() ? NEVER : heap.getFirst().dueNanos;
    }

    /** Runs every timer that was due when the call began. */
    public void runDue() {
        long now = clockNanos.getAsLong();
        while (nextDueNanos() <= now) {
            Timer timer = heap.getFirst();
            timer.clear();
            timer.action.run();
        }
    }

    /** A timer that is not yet set. */
    public Timer timer(Runnable action) {
        return new Timer(action);
    }

    private void sift(Timer timer, int slot) {
        while (slot > 0 && heap.get((slot - 1) / 2).dueNanos > timer.dueNanos) {
            place(heap.get((slot - 1) / 2), slot);
            slot = (slot - 1) / 2;
        }
        for (int child = 2 * slot + 1; child < heap.size(); child = 2 * slot + 1) {
            if (child + 1 < heap.size() && heap.get(child + 1).dueNanos < heap.get(child).dueNanos) {
                child++;
            }
            if (heap.get(child).dueNanos >= timer.dueNanos) {
                break;
            }
            place(heap.get(child), slot);
            slot = child;
        }
        place(timer, slot);
    }

    private void place(Timer timer, int slot) {
        heap.set(slot, timer);
        timer.slot = slot;
    }

    /** One action, which can be set again and again. */
    public final class Timer {
        private final Runnable action;
        private long dueNanos;
        private int slot = -1;

        private Timer(Runnable action) {
            this.action = action;
        }

        public boolean isSet() {
            return slot >= 0;
        }

        /** Whether its time has come, though it has not run yet. */
        boolean isDue() {
            return isSet() && dueNanos <= clockNanos.getAsLong();
        }

        /** Makes it due this long from now, in place of any earlier time. */
        public void set(long delayNanos) {
            clear();
            dueNanos = clockNanos.getAsLong() + delayNanos;
            heap.add(this);
            sift(this, heap.size() - 1);
        }

        public void clear() {
            if (slot >= 0) {
                Timer last = heap.removeLast();
                if (slot < heap.size()) {
                    sift(last, slot);
                }
                slot = -1;
            }
        }
    }
}
