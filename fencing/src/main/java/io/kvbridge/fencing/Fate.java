package io.kvbridge.fencing;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How an operation or an attempt ends. The verdict is decided once. Settlement comes when, after it, everything that
 * could touch the memory has proven that it has stopped; time passing never stands in for that.
 *
 * <pre>
 * OPEN --verdict--> DRAINING --patience runs out--> OVERDUE
 *                      |                               |
 *                      +---------- last proof ---------+--> SETTLED
 * </pre>
 *
 * @param <V> the verdict
 */
public abstract class Fate<V> {
    private enum State {
        OPEN,
        DRAINING,
        OVERDUE,
        SETTLED
    }

    private final Timers timers;
    private Timers.@Nullable Timer timer;
    private State state = State.OPEN;
    private @Nullable V decision;
    private int unproven;

    protected Fate(Timers timers) {
        this.timers = timers;
    }

    /** Whether there is no verdict yet. */
    public final boolean isOpen() {
        return state == State.OPEN;
    }

    public final boolean isSettled() {
        return state == State.SETTLED;
    }

    /** The verdict, once there is one. */
    public final V decision() {
        return Objects.requireNonNull(decision);
    }

    /** Something starts that may touch the memory, and owes a {@link #prove}. */
    public final void owe() {
        if (state == State.SETTLED) {
            throw new IllegalStateException("nothing may start after settlement");
        }
        unproven++;
    }

    /** One thing that was owed has stopped for good. */
    public final void prove() {
        if (--unproven == 0 && state != State.OPEN) {
            settle();
        }
    }

    /** Calls {@link #onDeadline} this long from now, unless there is a verdict by then. */
    protected final void expireIn(long nanos) {
        if (state == State.OPEN) {
            setTimer(nanos);
        }
    }

    /** Calls {@link #onDeadline} now, if the deadline has passed and its timer has yet to run. */
    protected final void expireIfDue() {
        if (state == State.OPEN && timer != null && timer.isDue()) {
            timer.clear();
            onDeadline();
        }
    }

    /** Decides the verdict, unless there is one. */
    protected final void decide(V verdict) {
        if (state != State.OPEN) {
            return;
        }
        decision = verdict;
        state = State.DRAINING;
        owe();
        onVerdict(verdict);
        if (unproven > 1) {
            setTimer(patienceNanos());
        }
        prove();
    }

    private void settle() {
        if (state != State.SETTLED) {
            state = State.SETTLED;
            if (timer != null) {
                timer.clear();
            }
            onSettled(decision());
        }
    }

    private void setTimer(long nanos) {
        if (timer == null) {
            timer = timers.timer(this::timeIsUp);
        }
        timer.set(nanos);
    }

    private void timeIsUp() {
        if (state == State.OPEN) {
            onDeadline();
        } else {
            state = State.OVERDUE;
            onOverdue();
        }
    }

    /** How long after the verdict to wait for proof: a grace period or a drain deadline. Nothing extends it. */
    protected abstract long patienceNanos();

    /** The deadline has passed with no verdict. */
    protected void onDeadline() {}

    /** Tells whatever is running to stop. */
    protected abstract void onVerdict(V verdict);

    /** There is still no proof: the time to force, or to quarantine. */
    protected abstract void onOverdue();

    /** Releases what was held. It is called exactly once. */
    protected abstract void onSettled(V verdict);
}
