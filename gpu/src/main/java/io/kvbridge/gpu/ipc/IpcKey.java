package io.kvbridge.gpu.ipc;

import io.kvbridge.gpu.driver.Extent;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** What a reader needs to map a pool: the handle of each allocation that it lies in, and where its owner has that. */
record IpcKey(long id, List<Allocation> allocations) {
    static final int MAX_ALLOCATIONS = 4096;

    private static final byte VERSION = 1;
    private static final int HEAD_BYTES = 1 + Long.BYTES;

    @SuppressWarnings("ArrayRecordComponent")
    record Allocation(Extent extent, byte[] handle) {}

    /** Reads no further than the id, which is all that a reader needs once it has the pool mapped. */
    static long idOf(byte[] key) throws ProtocolException {
        if (key.length < HEAD_BYTES || key[0] != VERSION) {
            throw new ProtocolException("the peer's GPU IPC key is of another version");
        }
        return ByteBuffer.wrap(key).getLong(1);
    }

    static IpcKey decode(byte[] key) throws ProtocolException {
        long id = idOf(key);
        ByteBuffer fields = ByteBuffer.wrap(key).position(HEAD_BYTES);
        List<Allocation> allocations = new ArrayList<>();
        try {
            while (fields.hasRemaining() && allocations.size() < MAX_ALLOCATIONS) {
                Extent extent = new Extent(Extent.Kind.OWN, fields.getLong(), fields.getLong());
                byte[] handle = new byte[Byte.toUnsignedInt(fields.get())];
                fields.get(handle);
                allocations.add(new Allocation(extent, handle));
            }
        } catch (BufferUnderflowException e) {
            throw new ProtocolException("the peer's GPU IPC key is cut short");
        }
        return new IpcKey(id, allocations);
    }

    byte[] encode() {
        int bytes = allocations.stream()
                .mapToInt(each -> 2 * Long.BYTES + 1 + each.handle().length)
                .sum();
        ByteBuffer fields = ByteBuffer.allocate(HEAD_BYTES + bytes).put(VERSION).putLong(id);
        for (Allocation each : allocations) {
            fields.putLong(each.extent().base()).putLong(each.extent().bytes());
            fields.put((byte) each.handle().length).put(each.handle());
        }
        return fields.array();
    }
}
