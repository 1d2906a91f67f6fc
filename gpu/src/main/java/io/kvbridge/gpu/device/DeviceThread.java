package io.kvbridge.gpu.device;

import io.kvbridge.bindings.Numa;
import io.kvbridge.bindings.threads.Result;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TaskQueue;
import io.kvbridge.bindings.threads.TimedWait;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.Vendor;
import io.kvbridge.spi.Completion;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * The thread that issues one device's copies and polls its events. It lives until the device is closed and nothing
 * retains it. Work with no proof retains it for ever: nothing that such work may touch is freed, and a late proof still
 * counts.
 */
final class DeviceThread {
    static final String CLOSED = "the GPU has been closed";

    private static final long SPIN_NANOS = 300_000;
    private static final long MAX_NAP_NANOS = 10_000_000;
    private static final long CLOSE_NANOS = 2_000_000_000;
    private static final Shortage.Step<Thread, RuntimeException> JOIN =
            ending -> TimedWait.join(ending, System.nanoTime() + CLOSE_NANOS);
    // The driver's compiler runs on this thread. It gets the stack of a C program's thread, which is 8 times Java's.
    private static final long STACK_BYTES = 8 << 20;

    private final Thread thread = Thread.currentThread();
    private final Driver driver;
    private final Map<String, String> identity;
    private final int numaNode;
    private final CopyScheduler copies;
    private final Gates gates = new Gates(this::release);
    private final TaskQueue inbox = new TaskQueue();
    private final AtomicInteger holds = new AtomicInteger(1);
    private final AtomicBoolean closed = new AtomicBoolean();

    private DeviceThread(Driver driver, WindowSizes windows, Undo undo) throws IOException {
        this.driver = driver;
        identity = driver.identity();
        numaNode = Numa.nodeOf(Path.of("/sys/bus/pci/devices", identity.get("pciAddress")));
        // For the life of the thread, which allocates the slots' pinned buffers.
        Numa.prefer(numaNode);
        copies = new CopyScheduler(driver, windows, this::post, undo);
    }

    static DeviceThread start(Vendor vendor, int index, WindowSizes windows) throws IOException {
        Result<DeviceThread> started = new Result<>();
        Thread.ofPlatform()
                .daemon()
                .stackSize(STACK_BYTES)
                .name("kvbridge-" + vendor.kind() + "-" + index)
                .start(() -> {
                    try (Driver driver = vendor.open(index);
                            Driver.Scope _ = driver.enter();
                            Undo undo = new Undo()) {
                        DeviceThread self = new DeviceThread(driver, windows, undo);
                        started.succeed(self);
                        self.run();
                    } catch (IOException | RuntimeException | Error e) {
                        if (!started.fail(e)) {
                            Shortage.report(e);
                        }
                    }
                });
        return started.await();
    }

    Driver driver() {
        return driver;
    }

    Map<String, String> identity() {
        return identity;
    }

    /** The NUMA node that the device hangs on; -1 if it is unknown. */
    int numaNode() {
        return numaNode;
    }

    /** Starts a copy, and returns what cancels it. If it throws, the copy was not started. */
    Runnable submit(Copy copy) {
        Task add = new Task(() -> copies.add(copy));
        Task cancel = new Task(() -> copies.cancel(copy));
        Runnable canceller = () -> {
            if (copy.cancel()) {
                post(cancel);
            }
        };
        Runnable release = this::release;
        if (retainIfOpen()) {
            copy.beforeStopped(release);
            post(add);
        } else {
            copy.fail(CLOSED);
        }
        return canceller;
    }

    Gates.Pending newGate(Completion completion) {
        return gates.new Pending(completion);
    }

    /** The caller has the thread retained. It needs no memory. */
    void watch(Gates.Pending gate) {
        retain();
        post(gate.add);
    }

    boolean closed() {
        return closed.get();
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
        // Freeing waits for the engine's work too, which may hang.
        if (holds.get() == 0 && !thread.equals(Thread.currentThread())) {
            Shortage.outlast(thread, JOIN);
        }
    }

    private void post(Task task) {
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
            boolean worked = inbox.runAll();
            worked |= copies.advance();
            worked |= gates.poll();
            return worked;
        } catch (RuntimeException | Error e) {
            // To leave the loop would free buffers that the device may still be using.
            Shortage.report(e);
            Shortage.pause();
            return true;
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
