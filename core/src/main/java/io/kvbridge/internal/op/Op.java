package io.kvbridge.internal.op;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Fate;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.observe.Flight;
import io.kvbridge.internal.observe.Labels;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * What every operation shares: its accesses to memory, which only settlement releases, and the ways to hear how
 * it ends. It may be constructed without the lock. A step then takes its accesses, and calls {@link #enlist}.
 */
public abstract class Op extends Fate<Result> implements Operation, Accessor {
    protected final Operations operations;
    protected final Monitor monitor;

    // Its neighbours among the unsettled operations.
    @Nullable
    Op older;

    @Nullable
    Op newer;

    private final List<Access<Accessor>> accesses = new ArrayList<>(1);
    private final Signal<Outcome> verdict;
    private final Signal<Outcome> settled;
    private final Signal<Outcome> quarantined;
    private final long startNanos;
    private final @Nullable Flight flight = Flight.begin();
    private final AtomicReference<@Nullable CountDownLatch> ended = new AtomicReference<>();
    private volatile @Nullable Result outcome;
    private volatile @Nullable String quarantine;
    private String path = Result.NO_PATH;
    private String pathInFlight = Result.NO_PATH;
    private long movedBytes;

    protected Op(Operations operations) {
        super(operations.monitor.timers());
        this.operations = operations;
        monitor = operations.monitor;
        startNanos = monitor.timers().nowNanos();
        verdict = new Signal<>(monitor);
        settled = new Signal<>(monitor);
        quarantined = new Signal<>(monitor);
    }

    /** Tells whatever it has started to stop. */
    protected abstract void stop(Result result);

    /** Its accesses have just been released. */
    protected void afterSettling(Result result) {}

    /** What it is waiting for, as the end of a sentence. */
    protected abstract String waitingFor();

    /** See {@link io.kvbridge.Series#operation}. */
    protected abstract String kind();

    /** See {@link io.kvbridge.Series#peer}. */
    protected String peer() {
        return Labels.NO_PEER;
    }

    /** Whether a peer may be reading its blocks, so that the grace period comes before the drain time. */
    protected boolean isSource() {
        return false;
    }

    /** Whether anything could touch memory on its behalf. */
    protected boolean usesMemory() {
        return true;
    }

    /** Keeps an access until settlement. */
    public final void keep(Access<Accessor> access) {
        accesses.add(access);
    }

    /** Releases its accesses. Before {@link #enlist}, that undoes an operation which is being refused. */
    public final void releaseAccesses() {
        accesses.forEach(Access::settle);
        accesses.clear();
    }

    /** {@link Long#MAX_VALUE} if it holds no block. */
    final long holdingSinceNanos() {
        return accesses.isEmpty() ? Long.MAX_VALUE : startNanos;
    }

    /** Whether it has passed its drain deadline with no proof, and still has none. */
    public final boolean inQuarantine() {
        return quarantine != null && outcome == null;
    }

    /** The operation has begun: nothing refuses it any more, and it ends only by a verdict. */
    protected final void enlist() {
        operations.add(this);
    }

    protected final void succeed() {
        decide(Result.SUCCESS.on(path, movedBytes));
    }

    @Override
    public final void fail(Result cause) {
        if (cause.reason() == Reason.PEER_TIMED_OUT) {
            // The peer times this side's deadline too, and its frame can overtake a late timer.
            expireIfDue();
        }
        decide(cause.on(path.equals(Result.NO_PATH) ? pathInFlight : path, movedBytes));
    }

    protected final void setPath(String name) {
        path = name;
    }

    /** Sets the path that a failure names if no copy has ended yet. */
    public final void setPathInFlight(String name) {
        pathInFlight = name;
    }

    /** Adds what one copy did to the outcome. */
    public final void count(String copyPath, long bytes) {
        movedBytes += bytes;
        if (path.equals(Result.NO_PATH)) {
            path = copyPath;
        } else if (!path.equals(copyPath)
                && !copyPath.equals(Result.NO_PATH)
                && !("," + path + ",").contains("," + copyPath + ",")) {
            path += "," + copyPath;
        }
    }

    private Labels labels() {
        return new Labels(kind(), peer(), decision().path(), decision().reason());
    }

    @Override
    public final String status() {
        String start =
                this + ", " + TimeUnit.NANOSECONDS.toMillis(monitor.timers().nowNanos() - startNanos) + " ms old, "
                        + (quarantine == null ? "" : "QUARANTINED, ") + "waiting for ";
        return start + (undecided() ? waitingFor() : "proof that it has stopped (" + decision() + ")");
    }

    @Override
    protected final long drainNanos() {
        return operations.settings.drainNanos + (isSource() ? operations.settings.graceNanos : 0);
    }

    @Override
    protected final void onDeadline() {
        fail(Result.failure(Reason.TIMED_OUT, this + " reached its deadline while waiting for " + waitingFor()));
    }

    @Override
    protected final void onVerdict(Result result) {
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
        operations.quarantine(description);
        Flight.quarantined(labels(), description);
        quarantine = description;
        quarantined.set(decision());
        wakeWaiters();
    }

    @Override
    protected final void onSettled(Result result) {
        releaseAccesses();
        if (quarantine != null) {
            operations.endQuarantine();
        }
        Labels labels = labels();
        operations.series.record(labels, result.bytes(), monitor.timers().nowNanos() - startNanos);
        if (flight != null) {
            flight.settled(labels, result.bytes());
        }
        outcome = result;
        settled.set(result);
        wakeWaiters();
        operations.remove(this);
        afterSettling(result);
    }

    private void wakeWaiters() {
        CountDownLatch latch = ended.get();
        if (latch != null) {
            monitor.afterwards(latch::countDown);
        }
    }

    /** It needs no heap. */
    final void endWaitsAfterStop() {
        if (!hasEnded() && usesMemory()) {
            quarantine = Operations.BRIDGE_STOPPED.detail();
        } else if (!hasEnded()) {
            outcome = verdictAfterStop();
        }
        CountDownLatch latch = ended.get();
        if (latch != null) {
            latch.countDown();
        }
    }

    final void completeStagesAfterStop() {
        verdict.set(verdictAfterStop());
        (outcome == null ? quarantined : settled).set(verdictAfterStop());
    }

    private Result verdictAfterStop() {
        return undecided() ? Operations.BRIDGE_STOPPED : decision();
    }

    @Override
    public final Optional<Outcome> poll() {
        return Optional.ofNullable(outcome);
    }

    @Override
    public final Outcome await() {
        if (!hasEnded()) {
            operations.waiter.await(this::hasEnded, this::block);
        }
        return outcomeUnlessQuarantined();
    }

    @Override
    public final Optional<Outcome> await(Duration timeout) {
        long nanos = Math.clamp(TimeUnit.NANOSECONDS.convert(timeout), 0, Limits.TIMEOUT.toNanos());
        long endNanos = System.nanoTime() + nanos;
        if (!hasEnded() && nanos > 0) {
            operations.waiter.await(
                    () -> hasEnded() || endNanos - System.nanoTime() <= 0, () -> block(endNanos - System.nanoTime()));
        }
        return hasEnded() ? Optional.of(outcomeUnlessQuarantined()) : Optional.empty();
    }

    private Outcome outcomeUnlessQuarantined() {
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
        boolean interrupted = false;
        try {
            while (!hasEnded()) {
                block(Long.MAX_VALUE);
                if (Thread.interrupted()) {
                    interrupted = true;
                    cancel();
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void block(long nanos) {
        CountDownLatch latch = ended.updateAndGet(made -> made == null ? new CountDownLatch(1) : made);
        try {
            // The step that ended the operation may have looked for the latch before it was there.
            var _ = hasEnded() || Objects.requireNonNull(latch).await(nanos, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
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
        if (outcome == null) {
            monitor.run(() -> fail(Result.failure(Reason.CANCELLED, this + " was cancelled")));
        }
    }
}
