package io.kvbridge.transport.rdma;

import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.transport.rdma.verbs.MemoryRegion;
import io.kvbridge.transport.rdma.verbs.VerbsException;
import java.io.UncheckedIOException;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.Consumer;

/** One pool's or staging area's regions, on every device that took them. */
final class RdmaRegistration implements Puller.Registration {
    private final Memory memory;
    private final String method;
    private final byte[] remoteKeys;
    private final RegionTable localKeys;
    private final ArrayDeque<MemoryRegion> open = new ArrayDeque<>();
    private final Consumer<RdmaRegistration> closed;

    /** {@code regions} has, for each device, a region for every span, or none at all. */
    RdmaRegistration(
            Memory memory,
            String method,
            List<Memory.Span> spans,
            List<List<MemoryRegion>> regions,
            int[] distances,
            Consumer<RdmaRegistration> closed)
            throws ProtocolException {
        this.memory = memory;
        this.method = method;
        this.closed = closed;
        regions.forEach(open::addAll);
        remoteKeys = RegionTable.encode(
                spans, distances, (span, nic) -> regions.get(nic).get(span).remoteKey());
        localKeys = new RegionTable(RegionTable.encode(
                spans, distances, (span, nic) -> regions.get(nic).get(span).localKey()));
    }

    Memory memory() {
        return memory;
    }

    RegionTable localKeys() {
        return localKeys;
    }

    @Override
    public byte[] key() {
        return remoteKeys;
    }

    @Override
    public String method() {
        return method;
    }

    /** If it throws, the memory may still be readable, and must stay mapped. */
    @Override
    public synchronized void close() {
        try {
            for (; !open.isEmpty(); open.removeFirst()) {
                open.getFirst().close();
            }
        } catch (VerbsException e) {
            throw new UncheckedIOException(e);
        }
        closed.accept(this);
    }
}
