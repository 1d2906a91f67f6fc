package io.kvbridge.gpu.ipc;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TaskThread;
import io.kvbridge.bindings.threads.TimedWait;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.driver.Vendor;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * One bridge's end of GPU IPC. Its thread maps and unmaps peers' memory; the destination's device does the
 * reading.
 */
final class IpcPuller implements Puller {
    private static final Shortage.Step<IpcPuller, RuntimeException> FREE = IpcPuller::free;
    private static final long CLOSE_SECONDS = 2;

    private final Vendor vendor;
    private final String description;
    private final boolean simulated;
    private final ProcessIdentity self = ProcessIdentity.current();
    private final Set<IpcSession> sessions = ConcurrentHashMap.newKeySet();
    private final TaskThread thread = new TaskThread("kvbridge-gpu-ipc");
    private final ExitWatch exits = new ExitWatch("kvbridge-gpu-exits");

    IpcPuller(Vendor vendor) throws IOException {
        this.vendor = vendor;
        int devices = vendor.count();
        simulated = vendor.simulated();
        description = "IPC between processes on " + devices + " " + vendor.kind()
                + (devices == 1 ? " device" : " devices") + (simulated ? " (simulated)" : "");
    }

    @Override
    public Registration register(Memory memory) throws IOException {
        if (!(memory.device() instanceof GpuDevice device) || !device.kind().equals(vendor.kind())) {
            throw new UnavailableException(
                    vendor.kind() + " IPC cannot read " + memory.device().kind() + " memory");
        }
        return new SharedMemory(memory, device, closed -> sessions.forEach(session -> session.forget(closed)));
    }

    @Override
    public Session open(boolean reads, Consumer<String> broken) {
        IpcSession session =
                new IpcSession(self, vendor.sharesByProcessId(), thread, reads ? null : exits, sessions::remove);
        sessions.add(session);
        return session;
    }

    @Override
    public long minRunBytes() {
        return 0;
    }

    @Override
    public boolean readsHostMemory() {
        return false;
    }

    @Override
    public String description() {
        return description;
    }

    @Override
    public boolean simulated() {
        return simulated;
    }

    @Override
    public void close() {
        Shortage.outlast(this, FREE);
    }

    private void free() {
        sessions.forEach(session -> session.close(Task.NOTHING));
        exits.close();
        // Waits for the unmapping, which on a hung device never ends.
        CountDownLatch unmapped = new CountDownLatch(1);
        if (thread.executeIfRunning(new Task(unmapped::countDown))) {
            TimedWait.until(
                    System.nanoTime() + TimeUnit.SECONDS.toNanos(CLOSE_SECONDS),
                    nanos -> unmapped.await(nanos, TimeUnit.NANOSECONDS));
        }
    }
}
