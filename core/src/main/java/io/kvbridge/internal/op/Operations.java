package io.kvbridge.internal.op;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Invariant;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.lock.Log;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Refusals;
import io.kvbridge.internal.lock.Waiter;
import io.kvbridge.internal.observe.SeriesTable;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.SettingsImpl;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** A bridge's unsettled operations, and its health. Only steps change it. */
public final class Operations {

    static final Result BRIDGE_STOPPED = Result.failure(
            Reason.CLOSED, "the bridge stopped after an internal failure, so the memory of its operations stays held");
    private static final long LOOK_EVERY_NANOS = 1_000_000;

    public final Monitor monitor;
    public final SeriesTable series = new SeriesTable();
    final SettingsImpl settings;
    final Waiter waiter;
    private final Runnable disconnect;

    /** The operations link to each other, so that a stop can reach them all with no heap. */
    private @Nullable Op newest;

    private final AtomicInteger quarantined = new AtomicInteger();
    private @Nullable Runnable whenHealthy;
    private boolean closing;
    private boolean hookToldOfStop;

    /** {@code disconnect} closes the bridge's sockets, if it has to stop. */
    public Operations(Monitor monitor, SettingsImpl settings, Waiter waiter, Runnable disconnect) {
        this.monitor = monitor;
        this.settings = settings;
        this.waiter = waiter;
        this.disconnect = disconnect;
        monitor.onStop(this::reportStop);
    }

    /** Runs a caller's step that starts something, unless the bridge is closing. */
    public <T> T start(Supplier<T> step) {
        return monitor.call(() -> {
            if (closing) {
                throw Refusals.wrongState("the bridge is closed");
            }
            return step.get();
        });
    }

    public boolean closing() {
        return closing;
    }

    /** Refuses new operations, and fails those in flight. */
    public void beginClose() {
        closing = true;
        series.close();
        unsettled().forEach(operation -> operation.fail(Result.BRIDGE_CLOSED));
    }

    /** Oldest first. */
    public List<Op> unsettled() {
        List<Op> all = new ArrayList<>();
        for (Op operation = newest; operation != null; operation = operation.older) {
            all.add(operation);
        }
        return all.reversed();
    }

    public int inFlight() {
        int count = 0;
        for (Op operation = newest; operation != null; operation = operation.older) {
            count++;
        }
        return count;
    }

    /** The age of the oldest operation that holds blocks; 0 if none does. */
    public long oldestHoldNanos() {
        long nowNanos = monitor.timers().nowNanos();
        long sinceNanos = nowNanos;
        for (Op operation = newest; operation != null; operation = operation.older) {
            sinceNanos = Math.min(sinceNanos, operation.holdingSinceNanos());
        }
        return nowNanos - sinceNanos;
    }

    public boolean allSettled() {
        return newest == null;
    }

    void add(Op operation) {
        operation.older = newest;
        if (newest != null) {
            newest.newer = operation;
        }
        newest = operation;
    }

    void remove(Op operation) {
        if (operation.newer != null) {
            operation.newer.older = operation.older;
        } else {
            Invariant.check(operation.equals(newest), "an operation is listed until it settles");
            newest = operation.older;
        }
        if (operation.older != null) {
            operation.older.newer = operation.newer;
        }
        operation.older = null;
        operation.newer = null;
    }

    /** Any thread may ask. */
    public boolean healthy() {
        return quarantined.get() == 0 && !monitor.hasStopped();
    }

    /** Runs the step once late proofs have ended every quarantine. */
    public void whenHealthy(Runnable step) {
        whenHealthy = step;
    }

    void quarantine(String description) {
        quarantined.incrementAndGet();
        monitor.log(Level.ERROR, "Quarantined: {}", description);
        monitor.callBack(() -> settings.containment.accept(description));
    }

    void endQuarantine() {
        Invariant.check(quarantined.get() > 0, "a quarantine ends once");
        monitor.log(Level.WARN, "A late proof has ended a quarantine");
        if (quarantined.decrementAndGet() == 0 && whenHealthy != null) {
            monitor.run(whenHealthy);
            whenHealthy = null;
        }
    }

    /** It is repeated until it returns, so what needs no heap comes first. */
    private void reportStop(Throwable cause) {
        for (Op operation = newest; operation != null; operation = operation.older) {
            operation.endWaitsAfterStop();
        }
        if (!hookToldOfStop) {
            String description = BRIDGE_STOPPED.detail() + " (" + Result.printable(cause.toString()) + ")";
            monitor.afterwards(() -> Log.failure("The bridge has stopped for good", cause));
            monitor.callBack(() -> settings.containment.accept(description));
            hookToldOfStop = true;
        }
        monitor.afterwards(disconnect);
        for (Op operation = newest; operation != null; operation = operation.older) {
            operation.completeStagesAfterStop();
        }
    }

    /**
     * Blocks until the condition holds under the lock, looking once a millisecond. It returns false if the time runs
     * out, the thread is interrupted, or the bridge stops.
     */
    public boolean waitFor(Supplier<Boolean> condition, long nanos) {
        Timers timers = monitor.timers();
        long endNanos = timers.nowNanos() + nanos;
        // The simulator's clock moves only to the times at which something is due.
        Timers.Timer tick = timers.timer(() -> {});
        while (!monitor.hasStopped() && !monitor.read(condition)) {
            long nextNanos = timers.nowNanos() + LOOK_EVERY_NANOS;
            if (timers.nowNanos() >= endNanos || Thread.currentThread().isInterrupted()) {
                return false;
            }
            monitor.run(() -> tick.set(LOOK_EVERY_NANOS));
            waiter.await(
                    () -> timers.nowNanos() >= nextNanos || monitor.hasStopped(),
                    () -> LockSupport.parkNanos(LOOK_EVERY_NANOS));
        }
        return !monitor.hasStopped();
    }
}
