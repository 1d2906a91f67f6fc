package io.kvbridge.fencing;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How an operation or an attempt ends. Its verdict is decided once. Everything that could touch its memory retains it,
 * and releases it only on proof of having stopped. It settles when it has a verdict and nothing retains it. Time
 * passing never stands in for a proof.
 *
 * <pre>
 * UNDECIDED --verdict--> DRAINING --drain time passes--> OVERDUE
 *                           |                               |
 *                           +--------- last release --------+--> SETTLED
 * </pre>
 *
 * @param <V> the verdict
 */
public abstract class Fate<V> {
    private enum State {
        UNDECIDED,
        DRAINING,
        OVERDUE,
        SETTLED
    }

    private final Timers timers;
    private Timers.@Nullable Timer timer;
    private State state = State.UNDECIDED;
    private @Nullable V decision;
    private int retained;

    protected Fate(Timers timers) {
        this.timers = timers;
    }

    /** Whether there is no verdict yet. */
    public final boolean undecided() {
        return state == State.UNDECIDED;
    }

    public final boolean isSettled() {
        return state == State.SETTLED;
    }

    /** The verdict, once there is one. */
    public final V decision() {
        return Objects.requireNonNull(decision);
    }

    /** Something starts that may touch the memory. It keeps this from settling until its {@link #release}. */
    public final void retain() {
        Invariant.check(state != State.SETTLED, "nothing starts after settlement");
        retained++;
    }

    /** Something that called {@link #retain} has stopped for good. */
    public final void release() {
        Invariant.check(retained > 0, "each release follows a retain");
        if (--retained == 0 && state != State.UNDECIDED) {
            settle();
        }
    }

    /** Calls {@link #onDeadline} this long from now, unless there is a verdict by then. */
    protected final void expireIn(long nanos) {
        if (undecided()) {
            setTimer(nanos);
        }
    }

    /** Calls {@link #onDeadline} now, if the deadline has passed and its timer has yet to run. */
    protected final void expireIfDue() {
        if (undecided() && timer != null && timer.isDue()) {
            timer.clear();
            onDeadline();
        }
    }

    /** Decides the verdict, unless there is one. */
    protected final void decide(V verdict) {
        if (!undecided()) {
            return;
        }
        decision = verdict;
        state = State.DRAINING;
        retain();
        onVerdict(verdict);
        if (retained > 1) {
            setTimer(drainNanos());
        }
        release();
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
        if (undecided()) {
            onDeadline();
        } else {
            Invariant.check(state == State.DRAINING, "a fate is overdue once, and not after settlement");
            state = State.OVERDUE;
            onOverdue();
        }
    }

    /** How long after the verdict to wait for the last release. Nothing extends it. */
    protected abstract long drainNanos();

    /** The deadline has passed with no verdict. */
    protected void onDeadline() {}

    /** Tells whatever is running to stop. */
    protected abstract void onVerdict(V verdict);

    /** The drain time has passed with no proof. Now is the time to stop the work by force, or to quarantine. */
    protected abstract void onOverdue();

    /** Gives back what was held. It is called exactly once. */
    protected abstract void onSettled(V verdict);
}
