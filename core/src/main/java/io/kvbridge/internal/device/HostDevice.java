package io.kvbridge.internal.device;

import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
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

    /** A shared pool keeps a descriptor open, and copies out of a smaller one are no faster for it. */
    private static final long MIN_SHARED_POOL_BYTES = 512 << 10;

    @SuppressWarnings("UnnecessaryLambda") // made beforehand, so that returning it needs no heap
    private static final Runnable NOTHING = () -> {};

    private final Executor copier;
    private final int numaNode;
    private final boolean shares;

    public HostDevice(Executor copier) {
        this(copier, -1, false);
    }

    /** It allocates on this NUMA node; with -1, wherever the kernel chooses. If it {@code shares}, in shared memory. */
    public HostDevice(Executor copier, int numaNode, boolean shares) {
        this.shares = shares;
        this.copier = copier;
        this.numaNode = numaNode;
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
        HostAllocation memory = HostAllocation.of(bytes, numaNode, shares);
        try {
            memory.back(memory.address(), bytes);
            return memory;
        } catch (Throwable e) {
            Retries.close(memory);
            throw e;
        }
    }

    @Override
    public Allocation allocatePool(long bytes) throws IOException {
        return HostAllocation.of(bytes, numaNode, shares && bytes >= MIN_SHARED_POOL_BYTES);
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
        Copy copy = null;
        try {
            copy = new Copy(runs, completion);
            copier.execute(copy);
            return copy.stop;
        } catch (Throwable noHeapOrThread) {
            // An executor that throws may still have queued the copy. Whoever claims it first ends it.
            if (copy == null || copy.claim()) {
                completion.failed("there was no heap or thread for the copy");
                completion.stopped();
            }
            return copy == null ? NOTHING : copy.stop;
        }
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

    private static final class Copy implements Runnable {
        private final RunPairs runs;
        private final Completion completion;
        private final AtomicBoolean claimed = new AtomicBoolean();
        private volatile boolean stopping;
        final Runnable stop = () -> stopping = true;

        Copy(RunPairs runs, Completion completion) {
            this.runs = runs;
            this.completion = completion;
        }

        boolean claim() {
            return claimed.compareAndSet(false, true);
        }

        @Override
        public void run() {
            if (!claim()) {
                return;
            }
            String failure = "the copy ran out of heap";
            try {
                long left = runs.bytes();
                for (long step; left > 0 && !stopping; left -= step) {
                    step = Math.min(left, BYTES_BETWEEN_STOP_CHECKS);
                    runs.from().copyTo(runs.to(), step);
                }
                failure = left == 0 ? null : "the copy was stopped";
            } catch (Throwable e) {
                failure = Result.describe(e);
            } finally {
                if (failure != null) {
                    completion.failed(failure);
                }
                completion.stopped();
            }
        }
    }
}
