package io.kvbridge.gpu.levelzero;

import static io.kvbridge.bindings.generated.ze.ze_h.*;
import static io.kvbridge.gpu.levelzero.LevelZero.check;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.generated.ze._ze_external_memmap_sysmem_ext_desc_t;
import io.kvbridge.bindings.generated.ze._ze_host_mem_alloc_desc_t;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Host memory that a device reaches. What the driver allocates itself is a mapping of a graphics object, which
 * no NIC can register and {@code process_vm_readv} cannot read. So where the driver can import ordinary memory,
 * that is used.
 */
final class ZeHostMemory {
    static final String NO_IMPORTS = "Intel's compute runtime is older than 25.44, and cannot pin ordinary memory";

    private final ZeDevice device;
    private final boolean imports;

    ZeHostMemory(ZeDevice device) throws IOException {
        this.device = device;
        imports = device.hasExtension("ZE_extension_external_memmap_sysmem");
    }

    boolean imports() {
        return imports;
    }

    long allocate(long bytes, Undo undo) throws IOException {
        if (!imports) {
            try (Arena arena = Arena.ofConfined()) {
                return allocate(ZeMemory.anySize(arena), bytes, arena, undo);
            }
        }
        long address = undo.allocate(() -> Libc.map(bytes), mapped -> Libc.unmap(mapped, bytes));
        pin(address, bytes, undo);
        return address;
    }

    /** Pins the whole pages that the range touches. */
    void pin(long address, long bytes, Undo undo) throws IOException {
        if (!imports) {
            throw new UnavailableException(NO_IMPORTS);
        }
        long page = Libc.pageBytes();
        long start = address & -page;
        long length = Math.ceilDiv(address + bytes - start, page) * page;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment pages = _ze_external_memmap_sysmem_ext_desc_t.allocate(arena);
            _ze_external_memmap_sysmem_ext_desc_t.stype(pages, ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC());
            _ze_external_memmap_sysmem_ext_desc_t.pNext(pages, ZeMemory.anySize(arena));
            _ze_external_memmap_sysmem_ext_desc_t.pSystemMemory(pages, MemorySegment.ofAddress(start));
            _ze_external_memmap_sysmem_ext_desc_t.size(pages, length);
            if (allocate(pages, length, arena, undo) != start) {
                throw new IOException("the driver gave imported memory another address than the host's");
            }
        }
    }

    private long allocate(MemorySegment extensions, long bytes, Arena arena, Undo undo) throws IOException {
        MemorySegment description = _ze_host_mem_alloc_desc_t.allocate(arena);
        _ze_host_mem_alloc_desc_t.stype(description, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC());
        _ze_host_mem_alloc_desc_t.pNext(description, extensions);
        String call = "zeMemAllocHost of " + bytes + " bytes";
        return undo.allocate(
                () -> Output.ofLong(answer ->
                        check(zeMemAllocHost(device.context(), description, bytes, ZeMemory.ALIGNMENT, answer), call)),
                device::free);
    }
}
