package io.kvbridge.transport.nixl.internal;

import io.kvbridge.bindings.generated.nixl.nixl_h;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** A native list of ranges in one location. NIXL copies what it needs of it, so it lives only while a request is made. */
final class DescriptorList implements AutoCloseable {
    private final MemorySegment handle;
    private final long device;

    DescriptorList(MemoryLocation location) throws IOException {
        handle = Status.pointer(
                "make a descriptor list", out -> nixl_h.nixl_capi_create_xfer_dlist(location.memoryType(), out));
        device = location.device();
    }

    void add(long address, long bytes) throws IOException {
        Status.check(nixl_h.nixl_capi_xfer_dlist_add_desc(handle, address, bytes, device), "add a descriptor");
    }

    MemorySegment handle() {
        return handle;
    }

    @Override
    public void close() {
        nixl_h.nixl_capi_destroy_xfer_dlist(handle);
    }
}
