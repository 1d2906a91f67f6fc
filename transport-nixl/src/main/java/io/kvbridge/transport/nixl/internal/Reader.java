package io.kvbridge.transport.nixl.internal;

import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A thread that owns one reading agent at a time. A post can block for a whole window, so it is never made on a thread
 * that carries control messages or deadlines. Any thread may call, and no call waits for this one.
 */
final class Reader {
    private static final Logger LOG = LoggerFactory.getLogger(Reader.class);
    private static final long IDLE_SPIN_NANOS = 100_000;
    private static final long BUSY_SPIN_NANOS = 20_000_000;
    private static final long STALLED_POLL_NANOS = 200_000;

    private final Schedule schedule;
    private final Queue<Consumer<Schedule>> commands = new ConcurrentLinkedQueue<>();
    private final AtomicInteger links = new AtomicInteger();
    private final Thread thread;
    private boolean started;
    private volatile boolean closing;

    Reader(int index, Backend backend) {
        schedule = new Schedule(backend);
        thread = Thread.ofPlatform().name("kvbridge-nixl-" + index).daemon().unstarted(this::run);
    }

    /** How many links use it. */
    AtomicInteger links() {
        return links;
    }

    /** Runs a command on the thread, after those before it; false once closed. */
    synchronized boolean submit(Consumer<Schedule> command) {
        if (closing) {
            return false;
        }
        commands.add(command);
        if (started) {
            LockSupport.unpark(thread);
        } else {
            thread.start();
            started = true;
        }
        return true;
    }

    /** Completes once the agent has let go of some memory. */
    synchronized CompletableFuture<Boolean> deregister(NixlRegistration destination) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        boolean queued = started
                && submit(schedule -> {
                    schedule.deregister(destination);
                    done.complete(true);
                });
        return queued ? done : CompletableFuture.completedFuture(true);
    }

    /** Fails every pull; the thread ends once they have stopped. */
    synchronized void close() {
        if (started) {
            submit(schedule -> schedule.failAll("the NIXL transport closed"));
        }
        closing = true;
        LockSupport.unpark(thread);
    }

    /** Waits for the thread to end. One that is stuck in NIXL is left behind, and its pulls stay unproven. */
    void join(long deadlineNanos) {
        boolean interrupted = false;
        for (long left; thread.isAlive() && (left = deadlineNanos - System.nanoTime()) > 0; ) {
            try {
                thread.join(Duration.ofNanos(left));
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void run() {
        long workedAtNanos = System.nanoTime();
        while (!(closing && commands.isEmpty() && schedule.idle())) {
            if (work()) {
                workedAtNanos = System.nanoTime();
            } else {
                rest(System.nanoTime() - workedAtNanos);
            }
        }
    }

    private boolean work() {
        try {
            boolean worked = false;
            for (Consumer<Schedule> command; (command = commands.poll()) != null; worked = true) {
                command.accept(schedule);
            }
            return schedule.step() || worked;
        } catch (RuntimeException e) {
            LOG.error("A NIXL reader failed; its agent will be replaced", e);
            schedule.failAll("the NIXL reader failed: " + e);
            return true;
        }
    }

    /** NIXL has nothing to wait on, and moves bytes only when polled. A read that makes no headway is polled less. */
    @SuppressWarnings("ThreadPriorityCheck") // On a busy host, the thread that it waits for may need this core.
    private void rest(long quietNanos) {
        Thread.interrupted();
        if (quietNanos < (schedule.idle() ? IDLE_SPIN_NANOS : BUSY_SPIN_NANOS)) {
            Thread.yield();
        } else if (schedule.idle()) {
            LockSupport.park(this);
        } else {
            LockSupport.parkNanos(this, STALLED_POLL_NANOS);
        }
    }
}
