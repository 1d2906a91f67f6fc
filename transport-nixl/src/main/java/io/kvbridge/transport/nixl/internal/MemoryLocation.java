package io.kvbridge.transport.nixl.internal;

import io.kvbridge.bindings.generated.nixl.nixl_h;
import io.kvbridge.spi.Memory;

/** Where memory lies, in NIXL's terms: host memory, or that of the GPU with a device id. */
record MemoryLocation(boolean gpu, long device) {
    static final MemoryLocation HOST = new MemoryLocation(false, 0);

    static MemoryLocation of(Memory memory) {
        return memory.onHost() ? HOST : new MemoryLocation(true, memory.device().index());
    }

    int memoryType() {
        return gpu ? nixl_h.NIXL_CAPI_MEM_VRAM() : nixl_h.NIXL_CAPI_MEM_DRAM();
    }
}
