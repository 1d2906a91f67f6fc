package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.generated.verbs.ibv_mr;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import java.lang.foreign.MemorySegment;

/** Registered memory that this end's reads may fill and that peers may read. No peer can write to it. */
public final class MemoryRegion implements AutoCloseable {
    private static final CreateCall REGISTER =
            new CreateCall("ibv_reg_mr", verbs_h.ibv_reg_mr_iova2$address(), verbs_h.ibv_reg_mr_iova2$descriptor());

    private final MemorySegment region;

    private MemoryRegion(MemorySegment region) {
        this.region = region;
    }

    /** Registers host memory, or GPU memory through the kernel's peer-memory client. */
    public static MemoryRegion of(Nic nic, long address, long bytes, boolean relaxed) throws VerbsException {
        return new MemoryRegion(
                REGISTER.call(nic.domain, MemorySegment.ofAddress(address), bytes, address, access(relaxed)));
    }

    /** Registers part of a dma-buf under the address that it has on its GPU. The descriptor may then be closed. */
    public static MemoryRegion ofDmaBuf(Nic nic, int descriptor, long offset, long address, long bytes, boolean relaxed)
            throws VerbsException {
        // Linked here and not by the static initializer, because old libraries lack the function.
        CreateCall register = new CreateCall(
                "ibv_reg_dmabuf_mr", verbs_h.ibv_reg_dmabuf_mr$address(), verbs_h.ibv_reg_dmabuf_mr$descriptor());
        return new MemoryRegion(register.call(nic.domain, offset, bytes, address, descriptor, access(relaxed)));
    }

    public int localKey() {
        return ibv_mr.lkey(region.reinterpret(ibv_mr.sizeof()));
    }

    public int remoteKey() {
        return ibv_mr.rkey(region.reinterpret(ibv_mr.sizeof()));
    }

    @Override
    public void close() throws VerbsException {
        VerbsException.check("ibv_dereg_mr", verbs_h.ibv_dereg_mr(region));
    }

    /** Relaxed ordering is an optional flag, which a device that lacks it ignores. */
    private static int access(boolean relaxed) {
        return verbs_h.IBV_ACCESS_LOCAL_WRITE()
                | verbs_h.IBV_ACCESS_REMOTE_READ()
                | (relaxed ? verbs_h.IBV_ACCESS_RELAXED_ORDERING() : 0);
    }
}
