package io.kvbridge.gpu.ipc;

import io.kvbridge.gpu.device.GpuDevice;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/** A peer's pool that a session reads: mapped at the first read, and unmapped once it is dropped and no read is left. */
final class Source {
    final CompletableFuture<PeerMemory> memory;

    private final Executor mapper;
    private final AtomicInteger users = new AtomicInteger(1);

    Source(byte[] key, GpuDevice device, boolean inThisProcess, Executor mapper) {
        this.mapper = mapper;
        memory = CompletableFuture.supplyAsync(
                () -> {
                    try {
                        IpcKey decoded = IpcKey.decode(key);
                        return inThisProcess ? PeerMemory.find(decoded) : PeerMemory.map(decoded, device);
                    } catch (IOException e) {
                        throw new CompletionException(e);
                    }
                },
                mapper);
    }

    void retain() {
        users.incrementAndGet();
    }

    void release() {
        if (users.decrementAndGet() == 0) {
            var _ = memory.thenAcceptAsync(PeerMemory::unmap, mapper);
        }
    }
}
