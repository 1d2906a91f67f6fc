package io.kvbridge.internal.device;

import io.kvbridge.Gate;
import io.kvbridge.Gpu;
import io.kvbridge.UnavailableException;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.StageGate;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.DeviceProvider;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The API's handle on a {@link Device}. */
public final class OpenGpu implements Gpu {
    private static final long PROOF_SECONDS = 5;
    private static final long SHARED_BUFFER_BYTES = 4 << 20;
    private static final Thread OTHER_THREAD = Thread.ofVirtual().unstarted(() -> {});

    private final Device device;
    private final AtomicBoolean closed = new AtomicBoolean();

    public OpenGpu(Device device) {
        this.device = device;
    }

    public static OpenGpu open(String kind, int index) throws UnavailableException {
        for (DeviceProvider provider : providers()) {
            if (provider.kind().equals(kind)) {
                return new OpenGpu(provider.open(index));
            }
        }
        throw new UnavailableException("no module provides GPUs of the kind '" + Result.printable(kind)
                + "'; kvbridge-gpu provides cuda and level-zero");
    }

    public static List<DeviceProvider> providers() {
        return ServiceLoader.load(DeviceProvider.class, OpenGpu.class.getClassLoader()).stream()
                .map(ServiceLoader.Provider::get)
                .toList();
    }

    public Device device() {
        if (closed.get()) {
            throw new IllegalStateException(this + " is closed");
        }
        return device;
    }

    @Override
    public String kind() {
        return device.kind();
    }

    @Override
    public int index() {
        return device.index();
    }

    @Override
    public Map<String, String> identity() {
        return device.identity();
    }

    @Override
    public boolean simulated() {
        return device.simulated();
    }

    @Override
    public Gate afterStream(long stream) {
        Work work = new Work();
        device().afterStream(stream, work);
        return new StageGate(work.outcome, work.proof);
    }

    @Override
    public Gate afterEvent(long event) {
        Work work = new Work();
        device().afterEvent(event, work);
        return new StageGate(work.outcome, work.proof);
    }

    @Override
    public void read(long address, MemorySegment to) throws IOException {
        copy(address, to, true);
    }

    @Override
    public void write(MemorySegment from, long address) throws IOException {
        copy(address, from, false);
    }

    @Override
    public Scope pin(MemorySegment host) throws IOException {
        if (!host.isNative() || !host.scope().isAlive() || host.isReadOnly() || host.byteSize() == 0) {
            throw new IllegalArgumentException("only an open, writable native segment that is not empty can be pinned");
        }
        Once scope = new Once(host);
        scope.allocation = device().pin(host.address(), host.byteSize());
        return scope;
    }

    @Override
    public Scope capturing() {
        Once scope = new Once(null);
        scope.end = device().deferSynchronizing();
        return scope;
    }

    private void copy(long address, MemorySegment host, boolean toHost) throws IOException {
        long bytes = host.byteSize();
        if (!host.isNative() || !host.scope().isAlive() || (toHost && host.isReadOnly())) {
            throw new IllegalArgumentException("the host's side of a GPU copy must be an open native segment, and"
                    + " writable if it is the destination");
        }
        if (bytes == 0) {
            return;
        }
        device().checkOwns(address, bytes);
        if (!host.isAccessibleBy(OTHER_THREAD)) {
            copyByWayOfShared(address, host, toHost);
            return;
        }
        RunCursor there = Runs.flat(Memory.flat(device, 0, address, bytes, null), 0, bytes)
                .cursor(0);
        RunCursor here = Runs.flat(Memory.flat(HostDevice.DIRECT, 0, host.address(), bytes, host), 0, bytes)
                .cursor(0);
        Work work = new Work();
        device.copy(toHost ? new RunPairs(there, here, bytes) : new RunPairs(here, there, bytes), work);
        try {
            work.outcome.join();
        } catch (CompletionException e) {
            boolean stopped = work.proof
                    .completeOnTimeout(false, PROOF_SECONDS, TimeUnit.SECONDS)
                    .join();
            String caution =
                    stopped ? "" : "; it may still touch the device's memory, and the segment if that is pinned";
            throw new IOException("the copy on " + this + " failed: " + Result.describe(e) + caution, e);
        } finally {
            Reference.reachabilityFence(host);
        }
    }

    /** The device's own thread does the copying, and may not touch a confined segment. */
    private void copyByWayOfShared(long address, MemorySegment confined, boolean toHost) throws IOException {
        try (Arena arena = Arena.ofShared()) {
            MemorySegment buffer = arena.allocate(Math.min(confined.byteSize(), SHARED_BUFFER_BYTES));
            for (long at = 0; at < confined.byteSize(); at += buffer.byteSize()) {
                long bytes = Math.min(buffer.byteSize(), confined.byteSize() - at);
                if (!toHost) {
                    MemorySegment.copy(confined, at, buffer, 0, bytes);
                }
                copy(address + at, buffer.asSlice(0, bytes), toHost);
                if (toHost) {
                    MemorySegment.copy(buffer, 0, confined, at, bytes);
                }
            }
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            device.close();
        }
    }

    @Override
    public String toString() {
        return kind() + " device " + index();
    }

    /** It is made before what it ends, which a lack of heap would otherwise leak. */
    private static final class Once implements Scope {
        private final @Nullable MemorySegment keptAlive;
        private Device.@Nullable Allocation allocation;
        private @Nullable Runnable end;

        Once(@Nullable MemorySegment keptAlive) {
            this.keptAlive = keptAlive;
        }

        @Override
        public synchronized void close() {
            try {
                if (allocation != null) {
                    allocation.close();
                } else if (end != null) {
                    end.run();
                }
                allocation = null;
                end = null;
            } finally {
                Reference.reachabilityFence(keptAlive);
            }
        }
    }

    private static final class Work implements Completion {
        final CompletableFuture<Boolean> outcome = new CompletableFuture<>();
        final CompletableFuture<Boolean> proof = new CompletableFuture<>();

        /** Made beforehand. If a failure were lost for lack of heap, the proof would open the gate. */
        private final Failure failure = new Failure();

        @Override
        public void failed(String cause) {
            failure.reason = cause;
            outcome.completeExceptionally(failure);
        }

        @Override
        public void stopped() {
            if (failure.reason == null) {
                outcome.complete(true);
            }
            proof.complete(true);
        }
    }

    private static final class Failure extends IOException {
        private static final long serialVersionUID = 1;

        private volatile @Nullable String reason;

        @Override
        public @Nullable String getMessage() {
            return reason;
        }

        /** Each gate makes one, and the stack would say nothing about the device's work. */
        @Override
        public synchronized Throwable fillInStackTrace() {
            return this;
        }
    }
}
