package io.kvbridge.internal.engine;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Fate;
import io.kvbridge.internal.observe.Flight;
import io.kvbridge.internal.observe.Labels;
import io.kvbridge.internal.value.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What every operation shares: its accesses, which only settlement releases, and the ways to hear how it ends. */
abstract class Op extends Fate<Result> implements Operation {
    final Engine engine;
    private final List<Access> accesses = new ArrayList<>(1);
    private final Signal<Outcome> verdict;
    private final Signal<Outcome> settled;
    private final Signal<Outcome> quarantined;
    private final long startNanos;
    private final @Nullable Flight flight = Flight.begin();
    private @Nullable CountDownLatch ended;
    private volatile @Nullable Result outcome;
    private volatile @Nullable String quarantine;
    String path = Result.NO_PATH;
    /** What a failure names if no copy has ended yet. */
    String pathInFlight = Result.NO_PATH;

    long movedBytes;

    Op(Engine engine) {
        super(engine.timers);
        this.engine = engine;
        startNanos = engine.timers.nowNanos();
        verdict = new Signal<>(engine.monitor);
        settled = new Signal<>(engine.monitor);
        quarantined = new Signal<>(engine.monitor);
    }

    /** Records an access, or else undoes those made so far and throws. */
    final Reservation reserve(ViewImpl view, boolean writes) {
        try {
            Access access = view.access(writes ? Access.Kind.WRITE : Access.Kind.READ, this);
            accesses.add(access);
            return new Reservation(this, view, access);
        } catch (RuntimeException refused) {
            accesses.forEach(Access::settle);
            throw refused;
        }
    }

    final void succeed() {
        decide(Result.SUCCESS.on(path, movedBytes));
    }

    final void fail(Result cause) {
        if (cause.reason() == Reason.PEER_TIMED_OUT) {
            // The peer times this side's deadline too, and its word can overtake a late timer.
            expireIfDue();
        }
        decide(cause.on(path.equals(Result.NO_PATH) ? pathInFlight : path, movedBytes));
    }

    /** Adds what one of its copies did to the outcome. */
    final void count(String copyPath, long bytes) {
        movedBytes += bytes;
        if (path.equals(Result.NO_PATH)) {
            path = copyPath;
        } else if (!path.equals(copyPath)
                && !copyPath.equals(Result.NO_PATH)
                && !("," + path + ",").contains("," + copyPath + ",")) {
            path += "," + copyPath;
        }
    }

    /** Tells whatever it has started to stop. */
    abstract void stop(Result result);

    /** Its accesses are released. */
    void afterSettling(Result result) {}

    /** What it is waiting for, as the end of a sentence. */
    abstract String waitingFor();

    /** See {@link io.kvbridge.Series#operation}. */
    abstract String kind();

    /** See {@link io.kvbridge.Series#peer}. */
    String peer() {
        return Labels.NO_PEER;
    }

    private Labels labels() {
        return new Labels(kind(), peer(), decision().path(), decision().reason());
    }

    /** How it stands, for a dump. */
    final String status() {
        String age = TimeUnit.NANOSECONDS.toMillis(engine.timers.nowNanos() - startNanos) + " ms old, ";
        if (isOpen()) {
            return age + "waiting for " + waitingFor();
        }
        return age + (quarantine == null ? "" : "QUARANTINED, ") + "waiting for proof that it has stopped ("
                + decision() + ")";
    }

    /** Whether a peer may be reading its blocks, so that the grace period comes before the drain time. */
    boolean isSource() {
        return false;
    }

    @Override
    protected final long patienceNanos() {
        return engine.setup.drainNanos + (isSource() ? engine.setup.graceNanos : 0);
    }

    @Override
    protected final void onDeadline() {
        fail(Result.failure(Reason.TIMED_OUT, this + " reached its deadline while waiting for " + waitingFor()));
    }

    @Override
    protected final void onVerdict(Result result) {
        engine.draining.add(this);
        verdict.set(result);
        if (!result.succeeded()) {
            Flight.failed(labels(), result.detail());
        }
        stop(result);
    }

    @Override
    protected final void onOverdue() {
        accesses.forEach(Access::quarantine);
        String description = this + " has no proof that it has stopped (" + decision() + "), so its memory stays held";
        quarantine = description;
        engine.quarantine(description);
        Flight.quarantined(labels(), description);
        quarantined.set(decision());
        wakeWaiters();
    }

    @Override
    protected final void onSettled(Result result) {
        engine.draining.remove(this);
        accesses.forEach(Access::settle);
        accesses.clear();
        if (quarantine != null) {
            engine.endQuarantine();
        }
        Labels labels = labels();
        engine.series.record(labels, result.bytes(), engine.timers.nowNanos() - startNanos);
        if (flight != null) {
            flight.settled(labels, result.bytes());
        }
        outcome = result;
        settled.set(result);
        afterSettling(result);
        wakeWaiters();
    }

    private void wakeWaiters() {
        if (ended != null) {
            ended.countDown();
        }
    }

    @Override
    public final Optional<Outcome> poll() {
        return Optional.ofNullable(outcome);
    }

    @Override
    public final Outcome await() {
        if (!hasEnded()) {
            engine.platform.await(this::hasEnded, this::block);
        }
        Result result = outcome;
        if (result == null) {
            throw new QuarantinedException(Objects.requireNonNull(quarantine));
        }
        return result;
    }

    private boolean hasEnded() {
        return outcome != null || quarantine != null;
    }

    private void block() {
        CountDownLatch latch = engine.monitor.call(() -> {
            if (ended == null) {
                ended = new CountDownLatch(hasEnded() ? 0 : 1);
            }
            return ended;
        });
        boolean interrupted = false;
        while (latch.getCount() > 0) {
            try {
                latch.await();
            } catch (InterruptedException e) {
                interrupted = true;
                cancel();
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public final CompletionStage<Outcome> settled() {
        return settled.stage();
    }

    @Override
    public final CompletionStage<Outcome> verdict() {
        return verdict.stage();
    }

    @Override
    public final CompletionStage<Outcome> quarantined() {
        return quarantined.stage();
    }

    @Override
    public final void cancel() {
        engine.monitor.run(() -> fail(Result.failure(Reason.CANCELLED, this + " was cancelled")));
    }
}
