package io.kvbridge.internal.device;

import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;

/** Ordinary memory. It copies on an executor, so that packing overlaps whatever moves the packed bytes. */
public final class HostDevice implements Device {
    /** Stands for the host where memory is only described, and a GPU does the copying. */
    public static final HostDevice DIRECT = new HostDevice(Runnable::run);

    private static final long BYTES_BETWEEN_STOP_CHECKS = 1 << 20;

    private final Executor copier;

    public HostDevice(Executor copier) {
        this.copier = copier;
    }

    @Override
    public String kind() {
        return HOST;
    }

    @Override
    public int index() {
        return 0;
    }

    @Override
    public Map<String, String> identity() {
        return Map.of("name", HOST);
    }

    @Override
    public boolean simulated() {
        return false;
    }

    @Override
    public Allocation allocate(long bytes) throws IOException {
        return HostAllocation.of(bytes);
    }

    @Override
    public Allocation allocatePinned(long bytes) throws IOException {
        return allocate(bytes);
    }

    @Override
    public void checkOwns(long address, long bytes) {
        // A native segment carries its own bounds, and Plane.of has checked them.
    }

    @Override
    public Runnable copy(RunPairs runs, Completion completion) {
        AtomicBoolean stop = new AtomicBoolean();
        copier.execute(() -> {
            try {
                if (!copyUnless(stop, runs.from(), runs.to(), runs.bytes())) {
                    completion.failed("the copy was stopped");
                }
            } catch (RuntimeException | InternalError e) {
                completion.failed(Result.describe(e));
            }
            completion.stopped();
        });
        return () -> stop.set(true);
    }

    private static boolean copyUnless(AtomicBoolean stop, RunCursor from, RunCursor to, long bytes) {
        while (bytes > 0 && !stop.get()) {
            long step = Math.min(bytes, BYTES_BETWEEN_STOP_CHECKS);
            from.copyTo(to, step);
            bytes -= step;
        }
        return bytes == 0;
    }

    @Override
    public void afterStream(long stream, Completion completion) {
        throw new UnsupportedOperationException("the host has no streams");
    }

    @Override
    public void afterEvent(long event, Completion completion) {
        throw new UnsupportedOperationException("the host has no events");
    }

    @Override
    public void synchronize(Completion completion) {
        completion.stopped();
    }

    @Override
    public void close() {}
}
