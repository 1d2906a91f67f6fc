package io.kvbridge.internal.lock;

import io.kvbridge.fencing.Invariant;
import io.kvbridge.fencing.Timers;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * The one lock over a bridge's ledgers, timers and protocol state. Code that runs under it is called a step. A step
 * only decides: it makes no system call, moves no byte, and leaves such work to {@link #afterwards}.
 *
 * <p>A step that throws may have left the state half changed, so the bridge then stops for good and runs no more steps.
 * To make that rare, no step starts while the heap is short.
 */
public final class Monitor {
    /** The lock is held for about a microsecond, and sleeping on it costs fifty. */
    private static final int SPINS = 400;

    private static final int MAX_POSTPONED_STEPS = 4096;
    private static final long STOP_RETRY_NANOS = 20_000_000;

    private final ReentrantLock lock = new ReentrantLock();
    private final LockCounts counts = new LockCounts();
    private final Timers timers;
    private final HeapWatch heap;
    private final UnlockedWork unlocked;
    private final Runnable earlierTimer;
    private final Executor callbackExecutor;
    private final Runnable runTimers;
    private final Task.Chain deferred = new Task.Chain();
    private final @Nullable Runnable[] postponed = new Runnable[MAX_POSTPONED_STEPS];
    private final Throwable lastingShortage = new OutOfMemoryError("the heap has been full for ten seconds");
    private Consumer<Throwable> onStop = _ -> {};
    private int postponedCount;
    private long lockedAtNanos;
    private boolean stopReported;
    private volatile @Nullable Throwable stopCause;
    private volatile long nextDueNanos = Timers.NEVER;

    /**
     * Makes a bridge's monitor.
     *
     * @param heapAvailable {@link HeapReserve#available}, or the simulator's stand-in
     * @param freeHeapBytes {@link HeapReserve#freeBytes}, likewise
     * @param earlierTimer is told when {@link #nextDueNanos} has moved forward, and must not throw
     */
    public Monitor(
            LongSupplier clockNanos,
            BooleanSupplier heapAvailable,
            LongSupplier freeHeapBytes,
            Runnable earlierTimer,
            Executor callbackExecutor) {
        this.earlierTimer = earlierTimer;
        this.callbackExecutor = callbackExecutor;
        timers = new Timers(clockNanos);
        heap = new HeapWatch(heapAvailable, freeHeapBytes, clockNanos);
        unlocked = new UnlockedWork(clockNanos, earlierTimer);
        runTimers = timers::runDue;
    }

    /** Sets what reports a stop. It runs under the lock, again and again until it returns without throwing. */
    public void onStop(Consumer<Throwable> report) {
        onStop = report;
    }

    public Timers timers() {
        return timers;
    }

    public LockCounts counts() {
        return counts;
    }

    public boolean hasStopped() {
        return stopCause != null;
    }

    /** When {@link #runDue} next has work. It needs no lock. */
    public long nextDueNanos() {
        return Math.min(nextDueNanos, unlocked.retryDueNanos());
    }

    /** Whether an I/O thread may go on, or should pause for the heap. A lasting shortage stops the bridge. */
    public boolean heapReady() {
        if (hasStopped() || heap.ready()) {
            return true;
        }
        if (heap.lasting()) {
            enter();
            stop(lastingShortage);
            exit();
        }
        return false;
    }

    /**
     * Runs a caller's step. It may refuse the call with one of the {@link Refusals}, if it has changed nothing.
     *
     * @throws OutOfMemoryError before the step starts, if the heap is short
     * @throws IllegalStateException if the bridge has stopped
     */
    public <T extends @Nullable Object> T call(Supplier<T> step) {
        requireHeap();
        enter();
        try {
            runPostponed();
            Throwable cause = stopCause;
            if (cause != null) {
                throw new IllegalStateException(
                        "the bridge has stopped after an internal failure; start another", cause);
            }
            return step.get();
        } catch (Throwable failure) {
            if (!Refusals.include(failure)) {
                stop(failure);
            }
            throw failure;
        } finally {
            exit();
        }
    }

    /** Looks at the state without changing it. This works after a stop too, and a failure harms nothing. */
    public <T extends @Nullable Object> T read(Supplier<T> look) {
        enter();
        try {
            return look.get();
        } finally {
            exit();
        }
    }

    /**
     * Runs a step, from any thread. It never throws, and needs no heap. The step runs later if the heap is short, or if
     * this thread is inside another step. Steps keep their order.
     */
    public void run(Runnable step) {
        if (lock.isHeldByCurrentThread()) {
            deferred.add(new Task(step, false));
            return;
        }
        boolean ready = hasStopped() || heap.ready();
        enter();
        try {
            if (ready || postponedCount == postponed.length) {
                runPostponed();
                guarded(step);
            } else {
                postponed[postponedCount++] = step;
            }
        } finally {
            exit();
        }
    }

    /** Runs a step before it returns, or throws an {@link OutOfMemoryError} without starting it. */
    public void runNow(Runnable step) {
        requireHeap();
        enter();
        try {
            runPostponed();
            guarded(step);
        } finally {
            exit();
        }
    }

    /** Runs the postponed steps, and the timers and retries that are due. */
    public void runDue() {
        if (heapReady()) {
            enter();
            try {
                runPostponed();
                guarded(runTimers);
                if (unlocked.retryDueNanos() <= timers.nowNanos()) {
                    unlocked.requeueFailed();
                }
            } finally {
                exit();
            }
        }
    }

    /** Says that nothing will call {@link #runDue} any more, and finishes what was waiting to be tried again. */
    public void endTimers() {
        unlocked.endTimers();
        enter();
        try {
            unlocked.requeueFailed();
        } finally {
            exit();
        }
    }

    /**
     * Runs an action on this thread once it has unlocked, and later again if it throws. Outside a step the action runs
     * at once.
     */
    public void afterwards(Runnable action) {
        if (lock.isHeldByCurrentThread()) {
            unlocked.add(new Task(action, false));
        } else {
            action.run();
        }
    }

    /**
     * For steps: has a transport or a device called without the lock, one call at a time and in the order given.
     */
    public void inOrder(Runnable call) {
        Invariant.check(lock.isHeldByCurrentThread(), "only a step orders calls");
        unlocked.add(new Task(call, true));
    }

    /** For steps: runs users' code on the callback executor. */
    public void callBack(Runnable callback) {
        Runnable once = new Once(callback);
        afterwards(() -> {
            try {
                callbackExecutor.execute(once);
            } catch (RuntimeException refused) {
                // A lost callback would leave the engine's blocks unfreed for ever.
                Thread.startVirtualThread(once);
            }
        });
    }

    /** Logs once the lock is free. The arguments must not change meanwhile. */
    public void log(Level level, String format, Object... arguments) {
        if (Log.LOGGER.isEnabledForLevel(level)) {
            afterwards(() -> Log.LOGGER.atLevel(level).log(format, arguments));
        }
    }

    private void requireHeap() {
        if (!hasStopped() && !heap.look()) {
            throw new OutOfMemoryError("the heap is nearly full, so kvbridge did not start the call");
        }
    }

    private void runPostponed() {
        for (int i = 0; i < postponedCount; i++) {
            guarded(postponed[i]);
            postponed[i] = null;
            runDeferred();
        }
        postponedCount = 0;
    }

    private void runDeferred() {
        for (Task first = deferred.takeAll(); first != null; first = deferred.takeAll()) {
            for (Task task = first; task != null; task = task.next) {
                guarded(task.action);
            }
        }
    }

    private void guarded(@Nullable Runnable step) {
        if (step != null && !hasStopped()) {
            try {
                step.run();
            } catch (Throwable failure) {
                stop(failure);
            }
        }
    }

    private void stop(Throwable cause) {
        if (!hasStopped()) {
            stopCause = cause;
        }
    }

    @SuppressWarnings("LockNotBeforeTry") // exit unlocks
    private void enter() {
        if (lock.tryLock()) {
            lockedAtNanos = timers.nowNanos();
            return;
        }
        long sinceNanos = timers.nowNanos();
        for (int spin = 0; lock.isLocked() || !lock.tryLock(); spin++) {
            if (spin < SPINS) {
                Thread.onSpinWait();
            } else if (heap.isShort() && Thread.currentThread().isVirtual()) {
                // With no heap for its stack, a parked virtual thread keeps its carrier. If all carriers queued behind
                // a thread that needs one, the lock would never be handed on.
                yieldCarrier();
            } else {
                lock.lock();
                break;
            }
        }
        lockedAtNanos = timers.nowNanos();
        counts.waited(lockedAtNanos - sinceNanos);
    }

    @SuppressWarnings("ThreadPriorityCheck") // the lock's holder may need this very carrier
    private static void yieldCarrier() {
        try {
            Thread.yield();
        } catch (OutOfMemoryError keepsItsCarrier) {
            Thread.onSpinWait();
        }
    }

    private void exit() {
        if (lock.getHoldCount() > 1) {
            lock.unlock();
            return;
        }
        boolean earlier;
        Task work;
        try {
            runDeferred();
            long due = hasStopped() ? reportStop() : postponedCount > 0 ? heap.nextLookNanos() : timers.nextDueNanos();
            earlier = due < nextDueNanos;
            nextDueNanos = due;
            work = unlocked.takeUnordered();
            counts.held(timers.nowNanos() - lockedAtNanos);
        } finally {
            lock.unlock();
        }
        if (earlier) {
            earlierTimer.run();
        }
        unlocked.run(work);
    }

    /** Returns when to try again. */
    private long reportStop() {
        try {
            if (!stopReported) {
                onStop.accept(Objects.requireNonNull(stopCause));
                stopReported = true;
            }
            return Timers.NEVER;
        } catch (Throwable stillShort) {
            return timers.nowNanos() + STOP_RETRY_NANOS;
        }
    }
}
