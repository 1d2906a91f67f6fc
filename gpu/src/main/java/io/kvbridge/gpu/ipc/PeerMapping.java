package io.kvbridge.gpu.ipc;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TaskThread;
import io.kvbridge.gpu.device.GpuDevice;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A peer's pool that a session reads: mapped at the first read, and unmapped once it is dropped and no read is
 * left.
 */
final class PeerMapping {
    private final TaskThread mapper;
    private final AtomicInteger users = new AtomicInteger(1);
    private final Task unmap = new Task(this::unmap);
    private volatile @Nullable PeerMemory memory;
    private volatile @Nullable String failure;

    /** Starts mapping. It retains the mapper's thread, so that unmapping needs no new one. */
    PeerMapping(byte[] key, GpuDevice device, boolean inThisProcess, TaskThread mapper) {
        this.mapper = mapper;
        Task map = new Task(() -> {
            try {
                IpcKey decoded = IpcKey.decode(key);
                memory = inThisProcess ? PeerMemory.find(decoded) : PeerMemory.map(decoded, device);
            } catch (IOException | RuntimeException | Error e) {
                failure = Shortage.describe("the peer's GPU memory could not be mapped: ", e);
            }
        });
        mapper.retain();
        mapper.execute(map);
    }

    boolean failed() {
        return failure != null;
    }

    /** Runs a task once the mapping has succeeded or failed. The caller has it retained. */
    void whenDecided(Task task) {
        if (memory == null) {
            mapper.execute(task);
        } else {
            task.run();
        }
    }

    /** For a task given to {@link #whenDecided}. */
    PeerMemory memory() throws IOException {
        PeerMemory mapped = memory;
        if (mapped == null) {
            throw new IOException(failure);
        }
        return mapped;
    }

    void retain() {
        users.incrementAndGet();
    }

    /** It needs no free resource. */
    void release() {
        if (users.decrementAndGet() == 0) {
            mapper.execute(unmap);
        }
    }

    private void unmap() {
        PeerMemory mapped = memory;
        if (mapped != null) {
            mapped.unmap();
        }
        mapper.release();
    }
}
