package io.kvbridge.gpu.device;

import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.Vendor;
import io.kvbridge.spi.Completion;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The thread that issues one device's copies and polls its events. It lives until the device is closed and nothing
 * retains it. Work with no proof retains it for ever: nothing that such work may touch is freed, and a late proof still
 * counts.
 */
final class DeviceThread {
    static final String CLOSED = "the GPU has been closed";

    private static final Logger LOG = LoggerFactory.getLogger(DeviceThread.class);
    private static final long SPIN_NANOS = 300_000;
    private static final long MAX_NAP_NANOS = 10_000_000;
    private static final Duration CLOSE_LIMIT = Duration.ofSeconds(2);
    // The driver's compiler runs on this thread. It gets the stack of a C program's thread, which is 8 times Java's.
    private static final long STACK_BYTES = 8 << 20;

    private final Thread thread = Thread.currentThread();
    private final Driver driver;
    private final Map<String, String> identity;
    private final Copies copies;
    private final Gates gates = new Gates(this::release);
    private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();
    private final AtomicInteger holds = new AtomicInteger(1);
    private final AtomicBoolean closed = new AtomicBoolean();

    private DeviceThread(Driver driver, Windows windows, Undo undo) throws IOException {
        this.driver = driver;
        identity = driver.identity();
        copies = new Copies(driver, windows, this::post, undo);
    }

    static DeviceThread start(Vendor vendor, int index, Windows windows) throws IOException {
        CompletableFuture<DeviceThread> started = new CompletableFuture<>();
        Thread.ofPlatform()
                .daemon()
                .stackSize(STACK_BYTES)
                .name("kvbridge-" + vendor.kind() + "-" + index)
                .start(() -> {
                    try (Driver driver = vendor.open(index);
                            Driver.Scope _ = driver.enter();
                            Undo undo = new Undo()) {
                        DeviceThread self = new DeviceThread(driver, windows, undo);
                        started.complete(self);
                        self.run();
                    } catch (IOException | RuntimeException | Error e) {
                        if (!started.completeExceptionally(e)) {
                            LOG.warn("{} device {} did not close cleanly: {}", vendor.kind(), index, e.toString());
                        }
                    }
                });
        return DriverCalls.join(started);
    }

    Driver driver() {
        return driver;
    }

    Map<String, String> identity() {
        return identity;
    }

    /** Starts a copy, and returns what cancels it. */
    Runnable submit(Copy copy) {
        if (!retainIfOpen()) {
            copy.fail(CLOSED);
            return () -> {};
        }
        copy.beforeStopped(this::release);
        post(() -> copies.add(copy));
        return () -> {
            if (copy.cancel()) {
                post(() -> copies.cancel(copy));
            }
        };
    }

    /** The caller has the thread retained. */
    void watch(Driver.Event event, Completion completion) {
        retain();
        post(() -> gates.add(event, completion));
    }

    boolean retainIfOpen() {
        return !closed.get() && holds.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
    }

    /** The caller has it retained already. */
    void retain() {
        holds.incrementAndGet();
    }

    void release() {
        if (holds.decrementAndGet() == 0) {
            LockSupport.unpark(thread);
        }
    }

    void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        release();
        try {
            // Freeing waits for the engine's work too, which may hang.
            if (holds.get() == 0 && !thread.equals(Thread.currentThread())) {
                thread.join(CLOSE_LIMIT);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void post(Runnable task) {
        inbox.add(task);
        LockSupport.unpark(thread);
    }

    private void run() {
        long lastWork = System.nanoTime();
        while (holds.get() > 0) {
            if (work()) {
                lastWork = System.nanoTime();
            } else {
                rest(System.nanoTime() - lastWork);
            }
        }
    }

    private boolean work() {
        try {
            boolean worked = false;
            for (Runnable task = inbox.poll(); task != null; task = inbox.poll()) {
                task.run();
                worked = true;
            }
            worked |= copies.advance();
            worked |= gates.poll();
            return worked;
        } catch (RuntimeException | Error e) {
            // To leave the loop would free buffers that the device may still be using.
            LOG.error("Unexpected failure on {}", thread.getName(), e);
            return false;
        }
    }

    /** No driver can wake us cheaply, so pending work is polled, at a small fraction of the time it has taken. */
    @SuppressWarnings("ThreadPriorityCheck") // It spins, but leaves the core to a thread that has work.
    private void rest(long idleNanos) {
        if (idleNanos < SPIN_NANOS) {
            Thread.yield();
        } else if (copies.inFlight() || gates.pending()) {
            LockSupport.parkNanos(Math.min(idleNanos / 32, MAX_NAP_NANOS));
        } else if (inbox.isEmpty() && holds.get() > 0) {
            // Checked again, because a completion that waited for a lock may have used up the wake-up.
            LockSupport.park();
        }
        Thread.interrupted();
    }
}
