package io.kvbridge.gpu.device;

import io.kvbridge.bindings.Numa;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Extent;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One open GPU of either vendor. */
public final class GpuDevice implements Device {
    private static final Logger LOG = LoggerFactory.getLogger(GpuDevice.class);
    // Drivers cut smaller allocations from shared pages, of which an IPC handle or a dma-buf would give away the rest.
    private static final long PAGE_BYTES = 2 << 20;

    private final String kind;
    private final int index;
    private final boolean simulated;
    private final DeviceThread thread;
    private final DriverCalls calls;

    GpuDevice(String kind, int index, boolean simulated, DeviceThread thread) {
        this.kind = kind;
        this.index = index;
        this.simulated = simulated;
        this.thread = thread;
        calls = new DriverCalls(thread);
    }

    @Override
    public String kind() {
        return kind;
    }

    @Override
    public int index() {
        return index;
    }

    @Override
    public Map<String, String> identity() {
        Map<String, String> identity = new LinkedHashMap<>(thread.identity());
        try {
            calls.call(Driver::freeBytes).ifPresent(free -> identity.put("freeMemoryBytes", Long.toString(free)));
        } catch (IOException closedOrLost) {
            LOG.debug("The free memory of {} is unknown: {}", this, closedOrLost.getMessage());
        }
        return Collections.unmodifiableMap(identity);
    }

    @Override
    public boolean simulated() {
        return simulated;
    }

    /** The way to the driver itself. */
    public DriverCalls calls() {
        return calls;
    }

    @Override
    public Allocation allocate(long bytes) throws IOException {
        if (bytes <= 0 || bytes > Long.MAX_VALUE - PAGE_BYTES) {
            throw new IOException("cannot allocate " + bytes + " bytes on " + this);
        }
        return calls.call(driver -> {
            try (Undo undo = new Undo()) {
                long address = driver.allocate(Math.ceilDiv(bytes, PAGE_BYTES) * PAGE_BYTES, undo);
                return new Allocated(address, null, calls.keep(undo));
            }
        });
    }

    @Override
    @SuppressWarnings("MustBeClosedChecker") // The allocation closes the arena.
    public Allocation allocatePinned(long bytes) throws IOException {
        return calls.call(driver -> {
            boolean preferring = Numa.prefer(thread.numaNode());
            try (Undo undo = new Undo()) {
                long address = driver.allocatePinned(bytes, undo);
                // Once the arena is closed, a stale segment throws where it would have crashed.
                Arena arena = undo.make(Arena::ofShared, Arena::close);
                MemorySegment segment = MemorySegment.ofAddress(address).reinterpret(bytes, arena, null);
                return new Allocated(address, segment, calls.keep(undo));
            } finally {
                if (preferring) {
                    Numa.resetPolicy();
                }
            }
        });
    }

    @Override
    public Allocation pin(long address, long bytes) throws IOException {
        return calls.call(driver -> {
            try (Undo undo = new Undo()) {
                undo.add(CopyScheduler.PINNINGS::incrementAndGet);
                driver.pin(address, bytes, undo);
                CopyScheduler.PINNINGS.incrementAndGet();
                return new Allocated(address, null, calls.keep(undo));
            }
        });
    }

    @Override
    public Runnable deferSynchronizing() {
        Runnable end = Captures::end;
        Captures.begin();
        return end;
    }

    @Override
    public void checkOwns(long address, long bytes) {
        try {
            calls.call(driver -> owned(driver, address, bytes));
        } catch (IOException e) {
            throw new IllegalArgumentException("cannot check memory on " + this + ": " + e.getMessage(), e);
        }
    }

    /** The allocation that holds a whole range, from within {@link #calls}; otherwise as {@link #checkOwns}. */
    public Extent owned(Driver driver, long address, long bytes) throws IOException {
        Extent extent = driver.locate(address, bytes);
        if (extent.kind() != Extent.Kind.OWN) {
            throw new IllegalArgumentException("0x%x is %s; pass a pointer to the device memory of %s"
                    .formatted(address, extent.kind().description(), this));
        }
        if (!extent.covers(address, bytes)) {
            throw new IllegalArgumentException(
                    "%d bytes from 0x%x run past the end of their allocation on %s, which has %d bytes from there"
                            .formatted(bytes, address, this, extent.base() + extent.bytes() - address));
        }
        return extent;
    }

    /**
     * A side with no {@link Memory} is one segment of the host's, or else a peer's that this device has mapped.
     */
    @Override
    public Runnable copy(RunPairs runs, Completion completion) {
        // Between two GPUs the destination's does the work, so that a kernel only ever writes to its own device.
        Memory to = runs.to().runs().memory();
        GpuDevice worker = to != null && to.device() instanceof GpuDevice gpu && !gpu.sameAs(this) ? gpu : this;
        try {
            return worker.thread.submit(new Copy(worker, runs, completion));
        } catch (OutOfMemoryError e) {
            completion.failed(Shortage.describe(e));
            completion.stopped();
            return Task.NOTHING;
        }
    }

    @Override
    public void afterStream(long stream, Completion completion) {
        gate(stream, true, completion);
    }

    @Override
    public void afterEvent(long event, Completion completion) {
        gate(event, false, completion);
    }

    @Override
    public void prepareForRdma(long address, long bytes) throws IOException {
        calls.run(driver -> driver.prepareForRdma(address));
    }

    @Override
    public DmaBuf exportDmaBuf(long address, long bytes) throws IOException {
        return calls.call(driver -> driver.exportDmaBuf(owned(driver, address, bytes), address, bytes));
    }

    @Override
    public void flushRdmaWrites(Completion completion) {
        if (thread.driver().needsRdmaFlush()) {
            calls.flush(completion);
        } else {
            completion.stopped();
        }
    }

    @Override
    public void synchronize(Completion completion) {
        calls.synchronize(completion);
    }

    /** Takes no more work. What is in flight, allocated or mapped keeps the context until it has ended. */
    @Override
    public void close() {
        thread.close();
    }

    @Override
    public String toString() {
        return kind + " device " + index + (simulated ? " (simulated)" : "");
    }

    boolean sameAs(Device other) {
        return other.kind().equals(kind) && other.index() == index;
    }

    /**
     * A gate that is not recorded has no proof, and recording it later is as good, so this waits out a shortage.
     */
    private void gate(long handle, boolean isStream, Completion completion) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                boolean virtual = Thread.currentThread().isVirtual();
                calls.gate(thread.newGate(completion), driver -> {
                    if (isStream && virtual && driver.belongsToThread(handle)) {
                        throw new IOException(
                                "a virtual thread has no per-thread default stream; pass a stream's own handle");
                    }
                    return isStream ? driver.afterStream(handle) : driver.afterEvent(handle);
                });
                return;
            } catch (IOException e) {
                // The engine's work may be running still, and now nothing will say when it has stopped.
                completion.failed(Shortage.describe(e));
                LOG.warn("A gate on {} has no proof: {}", this, e.getMessage());
                return;
            } catch (OutOfMemoryError e) {
                Shortage.pauseOrThrow(startNanos, e);
            }
        }
    }

    private record Allocated(long address, @Nullable MemorySegment segment, DriverCalls.Kept kept)
            implements Allocation {
        @Override
        public void close() {
            kept.close();
        }
    }
}
