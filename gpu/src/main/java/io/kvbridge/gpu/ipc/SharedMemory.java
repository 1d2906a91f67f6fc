package io.kvbridge.gpu.ipc;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Extent;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** A pool of this process. Peers may map it if the driver has handles for it; a destination needs none. */
final class SharedMemory implements Puller.Registration {
    private static final SecureRandom IDS = new SecureRandom();
    // A driver refuses to map its own process's handles, so bridges that share a process find each other's pools here.
    private static final Map<Long, SharedMemory> IN_THIS_PROCESS = new ConcurrentHashMap<>();
    private static final Shortage.Step<SharedMemory, RuntimeException> LIST =
            shared -> IN_THIS_PROCESS.put(shared.id, shared);

    final Memory memory;
    final GpuDevice device;

    private final long id = IDS.nextLong();
    private final byte[] key;
    private final String unreadable;
    private final Consumer<SharedMemory> onClose;

    SharedMemory(Memory memory, GpuDevice device, Consumer<SharedMemory> onClose) throws IOException {
        this.memory = memory;
        this.device = device;
        this.onClose = onClose;
        List<IpcKey.Allocation> handles = List.of();
        String refusal = "";
        try {
            handles = device.calls().call(driver -> share(memory, device, driver));
        } catch (UnavailableException e) {
            refusal = String.valueOf(e.getMessage());
        }
        key = new IpcKey(id, handles).encode();
        unreadable = refusal;
        Shortage.outlast(this, LIST);
    }

    static Optional<SharedMemory> inThisProcess(long id) {
        return Optional.ofNullable(IN_THIS_PROCESS.get(id));
    }

    @Override
    public byte[] key() {
        return key;
    }

    @Override
    public String unreadable() {
        return unreadable;
    }

    @Override
    public void close() {
        IN_THIS_PROCESS.remove(id);
        onClose.accept(this);
    }

    /** A handle names a whole allocation, of which a plane may be any part. The spans ascend. */
    private static List<IpcKey.Allocation> share(Memory memory, GpuDevice device, Driver driver) throws IOException {
        List<IpcKey.Allocation> shared = new ArrayList<>();
        Extent last = Extent.UNKNOWN;
        for (Memory.Span span : memory.spans()) {
            if (last.covers(span.address(), span.bytes())) {
                continue;
            }
            if (shared.size() == IpcKey.MAX_ALLOCATIONS) {
                throw new UnavailableException("the pool lies in more than " + shared.size() + " allocations");
            }
            try {
                last = device.owned(driver, span.address(), span.bytes());
            } catch (IllegalArgumentException e) {
                throw new UnavailableException(String.valueOf(e.getMessage()));
            }
            shared.add(new IpcKey.Allocation(last, driver.share(last)));
        }
        return shared;
    }
}
