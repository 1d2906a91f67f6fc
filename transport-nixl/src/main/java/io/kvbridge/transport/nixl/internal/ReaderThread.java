package io.kvbridge.transport.nixl.internal;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TaskQueue;
import io.kvbridge.bindings.threads.TimedWait;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A thread that owns one reading agent at a time. A post can block for a whole window, so it is never made on a
 * thread that carries control messages or deadlines. Any thread may call, and no call waits for this one.
 */
final class ReaderThread {
    static final String CLOSED = "the NIXL transport closed";

    private static final long IDLE_SPIN_NANOS = 100_000;
    private static final long BUSY_SPIN_NANOS = 20_000_000;
    private static final long STALLED_POLL_NANOS = 200_000;

    /** Only tasks that are given to {@link #submit} may touch it. */
    final ReadScheduler scheduler;

    private final String name;
    private final TaskQueue tasks = new TaskQueue();
    private final AtomicInteger connections = new AtomicInteger();
    private final Task failAll;
    private volatile @Nullable Thread thread;
    private volatile boolean closing;

    ReaderThread(int index, AgentSupply agents) {
        name = "kvbridge-nixl-" + index;
        scheduler = new ReadScheduler(agents);
        failAll = new Task(() -> scheduler.failAll(CLOSED));
    }

    /** How many connections use it. */
    AtomicInteger connections() {
        return connections;
    }

    /**
     * Runs a task on the thread, after those before it; false once closed. If it throws, the task will not run.
     */
    synchronized boolean submit(Task task) {
        if (thread == null && !closing) {
            thread = Thread.ofPlatform().name(name).daemon().start(this::run);
        }
        return submitIfStarted(task);
    }

    /** For a task that has nothing to do unless another came before it. It needs no free resource. */
    synchronized boolean submitIfStarted(Task task) {
        if (closing || thread == null) {
            return false;
        }
        tasks.add(task);
        LockSupport.unpark(thread);
        return true;
    }

    /** The latch opens once the agent has let go of the memory. */
    CountDownLatch deregister(NixlRegistration destination) {
        CountDownLatch done = new CountDownLatch(1);
        Task task = new Task(() -> {
            scheduler.deregister(destination);
            done.countDown();
        });
        if (!submitIfStarted(task)) {
            done.countDown();
        }
        return done;
    }

    /** Fails every read; the thread ends once they have stopped. */
    synchronized void close() {
        submitIfStarted(failAll);
        closing = true;
        LockSupport.unpark(thread);
    }

    /** Waits for the thread to end. One that is stuck in NIXL is left behind, and its reads stay unproven. */
    void join(long deadlineNanos) {
        Thread started = thread;
        if (started != null) {
            TimedWait.join(started, deadlineNanos);
        }
    }

    private void run() {
        long workedAtNanos = System.nanoTime();
        Throwable failure = null;
        while (failure != null || !closing || !tasks.isEmpty() || !scheduler.idle()) {
            try {
                if (failure != null) {
                    // A call may have been cut short anywhere, so the agent is not trusted again.
                    scheduler.failAll(Shortage.describe(failure));
                    Shortage.report(failure);
                    failure = null;
                }
                boolean ranTasks = tasks.runAll();
                if (scheduler.step() || ranTasks) {
                    workedAtNanos = System.nanoTime();
                } else {
                    rest(System.nanoTime() - workedAtNanos);
                }
            } catch (RuntimeException | Error e) {
                failure = e;
                Shortage.pause();
            }
        }
    }

    /**
     * NIXL has nothing to wait on, and moves bytes only when polled. A read that makes no headway is polled less.
     */
    @SuppressWarnings("ThreadPriorityCheck") // On a busy host, the thread that it waits for may need this core.
    private void rest(long quietNanos) {
        Thread.interrupted();
        if (quietNanos < (scheduler.idle() ? IDLE_SPIN_NANOS : BUSY_SPIN_NANOS)) {
            Thread.yield();
        } else if (!scheduler.idle()) {
            LockSupport.parkNanos(this, STALLED_POLL_NANOS);
        } else if (tasks.isEmpty() && !closing) {
            // Checked again, because a completion that waited for a lock may have used up the wake-up.
            LockSupport.park(this);
        }
    }
}
