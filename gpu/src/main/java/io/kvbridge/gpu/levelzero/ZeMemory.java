package io.kvbridge.gpu.levelzero;

import static io.kvbridge.bindings.generated.ze.ze_h.*;
import static io.kvbridge.gpu.levelzero.LevelZero.check;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.generated.ze._ze_device_mem_alloc_desc_t;
import io.kvbridge.bindings.generated.ze._ze_external_memory_export_desc_t;
import io.kvbridge.bindings.generated.ze._ze_external_memory_export_fd_t;
import io.kvbridge.bindings.generated.ze._ze_external_memory_import_fd_t;
import io.kvbridge.bindings.generated.ze._ze_memory_allocation_properties_t;
import io.kvbridge.bindings.generated.ze._ze_relaxed_allocation_limits_exp_desc_t;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.gpu.driver.Descriptors;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Extent;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One device's memory. Processes share it as a dma-buf: an IPC handle of Level Zero's own hides a descriptor, at a place
 * that depends on the driver's version, and so cannot be sent as bytes.
 */
final class ZeMemory {
    static final long ALIGNMENT = 4096;
    private static final long POOL_ALIGNMENT = 2 << 20;
    private static final int HANDLE_BYTES = 2 * Long.BYTES + Integer.BYTES;
    // What this process has allocated for export, which the driver neither compresses nor cuts from a pool.
    private static final Set<Long> EXPORTABLE = ConcurrentHashMap.newKeySet();

    private final ZeDevice device;

    ZeMemory(ZeDevice device) {
        this.device = device;
    }

    long allocate(long bytes, Undo undo) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment export = _ze_external_memory_export_desc_t.allocate(arena);
            _ze_external_memory_export_desc_t.stype(export, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC());
            _ze_external_memory_export_desc_t.flags(export, ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF());
            _ze_external_memory_export_desc_t.pNext(export, anySize(arena));
            long address = undo.allocate(() -> allocateDevice(export, bytes, arena), this::free);
            EXPORTABLE.add(address);
            return address;
        }
    }

    private void free(long address) throws IOException {
        EXPORTABLE.remove(address);
        device.free(address);
    }

    /**
     * The virtual memory calls map a reserved range piece by piece, and the driver knows each piece as an
     * allocation.
     */
    Extent locate(long address, long bytes) throws IOException {
        Extent mapped = allocationAt(address);
        if (mapped.kind() != Extent.Kind.OWN || mapped.covers(address, bytes) || !inOneReservation(address, bytes)) {
            return mapped;
        }
        while (!mapped.covers(address, bytes)) {
            long end = mapped.base() + mapped.bytes();
            Extent next = allocationAt(end);
            if (next.kind() != Extent.Kind.OWN || next.base() != end) {
                break;
            }
            mapped = new Extent(Extent.Kind.OWN, mapped.base(), mapped.bytes() + next.bytes());
        }
        return mapped;
    }

    /**
     * Separate allocations can touch too, and the driver would refuse a copy that crosses from one into the next.
     */
    private boolean inOneReservation(long address, long bytes) {
        try (Arena arena = Arena.ofConfined()) {
            return bytes > 0
                    && zeVirtualMemGetAccessAttribute(
                                    device.context(),
                                    MemorySegment.ofAddress(address),
                                    bytes,
                                    arena.allocate(C_INT),
                                    arena.allocate(C_LONG))
                            == ZE_RESULT_SUCCESS();
        }
    }

    private Extent allocationAt(long address) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment owner = arena.allocate(C_LONG);
            int type = _ze_memory_allocation_properties_t.type(properties(address, MemorySegment.NULL, owner, arena));
            Extent.Kind kind;
            if (type == ZE_MEMORY_TYPE_DEVICE()) {
                kind = owner.get(C_LONG, 0) == device.handle().address() ? Extent.Kind.OWN : Extent.Kind.FOREIGN;
            } else if (type == ZE_MEMORY_TYPE_HOST()) {
                kind = Extent.Kind.PINNED;
            } else if (type == ZE_MEMORY_TYPE_SHARED()) {
                kind = Extent.Kind.MANAGED;
            } else {
                return Extent.UNKNOWN;
            }
            MemorySegment base = arena.allocate(C_LONG);
            MemorySegment bytes = arena.allocate(C_LONG);
            int result = zeMemGetAddressRange(device.context(), MemorySegment.ofAddress(address), base, bytes);
            return result == ZE_RESULT_SUCCESS()
                    ? new Extent(kind, base.get(C_LONG, 0), bytes.get(C_LONG, 0))
                    : Extent.UNKNOWN;
        }
    }

    /**
     * The dma-buf that starts where the allocation does. The driver owns the descriptor, until the memory is freed.
     */
    int dmaBufOf(Extent allocation) throws IOException {
        int descriptor;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment export = _ze_external_memory_export_fd_t.allocate(arena);
            _ze_external_memory_export_fd_t.stype(export, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD());
            _ze_external_memory_export_fd_t.flags(export, ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF());
            _ze_external_memory_export_fd_t.fd(export, -1);
            properties(allocation.base(), export, MemorySegment.NULL, arena);
            descriptor = _ze_external_memory_export_fd_t.fd(export);
        }
        if (descriptor < 0) {
            throw new UnavailableException("the driver exports no dma-buf of this memory");
        }
        if (!EXPORTABLE.contains(allocation.base())) {
            checkAdopted(allocation, Descriptors.bytes(descriptor), System.getenv());
        }
        return descriptor;
    }

    /** Refuses another allocator's memory unless its dma-buf holds its very bytes, from offset 0. */
    static void checkAdopted(Extent allocation, long dmaBufBytes, Map<String, String> environment)
            throws UnavailableException {
        // Intel's driver cuts small allocations from a pool, exports the whole pool, and does not say at what offset.
        // That offset is a multiple of the base's alignment, so it is 0 if the dma-buf has less than that to spare.
        long spare = dmaBufBytes - allocation.bytes();
        if (spare < 0 || spare >= Long.lowestOneBit(allocation.base() | POOL_ALIGNMENT)) {
            throw new UnavailableException("this memory shares its dma-buf with other allocations;"
                    + " let the bridge allocate it, or allocate it in larger pieces");
        }
        // From Battlemage on it also compresses memory unasked, and still exports it. No call tells which memory.
        if (!"1".equals(environment.get("NEOReadDebugKeys"))
                || !"0".equals(environment.get("RenderCompressedBuffersEnabled"))) {
            throw new UnavailableException("the driver may have compressed this memory, which a peer or a NIC would"
                    + " read as other bytes; let the bridge allocate it, or start the process with"
                    + " NEOReadDebugKeys=1 RenderCompressedBuffersEnabled=0");
        }
    }

    byte[] share(Extent allocation) throws IOException {
        int descriptor = dmaBufOf(allocation);
        long inode = Descriptors.inode(descriptor);
        DmaBufExchange.offer(this, descriptor, inode);
        return ByteBuffer.allocate(HANDLE_BYTES)
                .putLong(ProcessHandle.current().pid())
                .putInt(descriptor)
                .putLong(inode)
                .array();
    }

    Driver.Mapping map(byte[] handle, long bytes) throws IOException {
        if (handle.length != HANDLE_BYTES) {
            throw new IOException("a Level Zero IPC handle of " + handle.length + " bytes is malformed");
        }
        ByteBuffer fields = ByteBuffer.wrap(handle);
        // One at a time, so that no other import of the same dma-buf can take the number of a closed descriptor.
        synchronized (ZeMemory.class) {
            return importFrom(fields.getLong(), fields.getInt(), fields.getLong(), bytes);
        }
    }

    private Driver.Mapping importFrom(long pid, int theirs, long inode, long bytes) throws IOException {
        try (Arena arena = Arena.ofConfined();
                Undo undo = new Undo()) {
            boolean[] closedByDriver = new boolean[1];
            int descriptor = (int) undo.allocate(() -> DmaBufExchange.fetch(pid, theirs, inode), own -> {
                if (!closedByDriver[0]) {
                    Libc.close((int) own);
                }
            });
            if (Descriptors.inode(descriptor) != inode || Descriptors.bytes(descriptor) < bytes) {
                throw new IOException("the peer has freed the memory");
            }
            Shortage.Step<boolean[], IOException> checkClosed =
                    closed -> closed[0] = Descriptors.inode(descriptor) != inode;
            MemorySegment source = _ze_external_memory_import_fd_t.allocate(arena);
            _ze_external_memory_import_fd_t.stype(source, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD());
            _ze_external_memory_import_fd_t.flags(source, ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF());
            _ze_external_memory_import_fd_t.fd(source, descriptor);
            _ze_external_memory_import_fd_t.pNext(source, anySize(arena));
            long address;
            try {
                address = undo.allocate(() -> allocateDevice(source, bytes, arena), device::free);
            } finally {
                // Newer drivers close the descriptor that they import, and older ones leave it to the caller.
                Shortage.outlast(closedByDriver, checkClosed);
            }
            return new Imported(address, undo.keep());
        }
    }

    private long allocateDevice(MemorySegment extensions, long bytes, Arena arena) throws IOException {
        MemorySegment description = _ze_device_mem_alloc_desc_t.allocate(arena);
        _ze_device_mem_alloc_desc_t.stype(description, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC());
        _ze_device_mem_alloc_desc_t.pNext(description, extensions);
        String call = "zeMemAllocDevice of " + bytes + " bytes";
        return Output.ofLong(answer -> check(
                zeMemAllocDevice(device.context(), description, bytes, ALIGNMENT, device.handle(), answer), call));
    }

    private MemorySegment properties(long address, MemorySegment extension, MemorySegment owner, Arena arena)
            throws IOException {
        MemorySegment properties = _ze_memory_allocation_properties_t.allocate(arena);
        _ze_memory_allocation_properties_t.stype(properties, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES());
        _ze_memory_allocation_properties_t.pNext(properties, extension);
        int result = zeMemGetAllocProperties(device.context(), MemorySegment.ofAddress(address), properties, owner);
        if (extension.address() != 0
                && (result == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE() || result == ZE_RESULT_ERROR_INVALID_ARGUMENT())) {
            throw new UnavailableException(
                    "the driver exports no dma-buf of this memory (error 0x%x)".formatted(result));
        }
        check(result, "zeMemGetAllocProperties");
        return properties;
    }

    /** Lifts the limit on one allocation, which is 4 GiB on many devices. */
    static MemorySegment anySize(Arena arena) {
        MemorySegment limits = _ze_relaxed_allocation_limits_exp_desc_t.allocate(arena);
        _ze_relaxed_allocation_limits_exp_desc_t.stype(limits, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC());
        _ze_relaxed_allocation_limits_exp_desc_t.flags(limits, ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE());
        return limits;
    }

    private record Imported(long address, Undo made) implements Driver.Mapping {
        @Override
        public void close() throws IOException {
            made.close();
        }
    }
}
