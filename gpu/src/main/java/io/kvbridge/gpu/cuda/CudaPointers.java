package io.kvbridge.gpu.cuda;

import static io.kvbridge.bindings.generated.cuda.cuda_h.*;
import static io.kvbridge.gpu.cuda.Cuda.check;

import io.kvbridge.gpu.driver.Extent;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;

/** Classifies pointers for one device, and opens its way to other devices' memory when it first meets some. */
final class CudaPointers implements AutoCloseable {
    private final CudaContext context;
    private final Map<Integer, Boolean> reachablePeers = new HashMap<>();
    private final Undo peerContexts = new Undo();

    /** @param plain whether {@code cuMemAlloc} made it, and not the virtual memory calls or a memory pool */
    private record Pointer(
            int type,
            boolean managed,
            int ordinal,
            boolean plain,
            long context,
            long devicePointer,
            long rangeStart,
            long rangeBytes) {}

    CudaPointers(CudaContext context) {
        this.context = context;
    }

    Extent locate(long address, long bytes) throws IOException {
        Pointer pointer = describe(address);
        if (pointer.managed()) {
            return new Extent(Extent.Kind.MANAGED, pointer.rangeStart(), pointer.rangeBytes());
        }
        if (pointer.type() == CU_MEMORYTYPE_HOST() && pointer.devicePointer() == address) {
            return new Extent(Extent.Kind.PINNED, pointer.rangeStart(), pointer.rangeBytes());
        }
        if (pointer.type() != CU_MEMORYTYPE_DEVICE()) {
            return Extent.UNKNOWN;
        }
        if (pointer.ordinal() != context.ordinal) {
            // Peer access covers plain memory alone. A kernel that touched any other would take the context down.
            boolean reachable = pointer.plain() && reaches(pointer.ordinal(), pointer.context());
            return new Extent(
                    reachable ? Extent.Kind.REACHABLE_PEER : Extent.Kind.FOREIGN,
                    pointer.rangeStart(),
                    pointer.rangeBytes());
        }
        if (pointer.plain() && pointer.context() != 0 && pointer.context() != context.handle.address()) {
            return new Extent(Extent.Kind.FOREIGN, pointer.rangeStart(), pointer.rangeBytes());
        }
        return mappedFrom(address, bytes, new Extent(Extent.Kind.OWN, pointer.rangeStart(), pointer.rangeBytes()));
    }

    @Override
    public synchronized void close() throws IOException {
        peerContexts.close();
    }

    /** The virtual memory calls map a reserved range piece by piece, and may leave holes. */
    private Extent mappedFrom(long address, long bytes, Extent reserved) throws IOException {
        Extent mapped = mappingAt(address);
        while (mapped.kind() == Extent.Kind.OWN && !mapped.covers(address, bytes)) {
            long end = mapped.base() + mapped.bytes();
            Extent next = reserved.covers(end, 1) ? mappingAt(end) : Extent.UNKNOWN;
            if (!next.covers(end, 1) || describe(end).ordinal() != context.ordinal) {
                break;
            }
            mapped = new Extent(Extent.Kind.OWN, mapped.base(), next.base() + next.bytes() - mapped.base());
        }
        return mapped;
    }

    private static Extent mappingAt(long address) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment base = arena.allocate(C_LONG);
            MemorySegment bytes = arena.allocate(C_LONG);
            return cuMemGetAddressRange_v2(base, bytes, address) == CUDA_SUCCESS()
                    ? new Extent(Extent.Kind.OWN, base.get(C_LONG, 0), bytes.get(C_LONG, 0))
                    : Extent.UNKNOWN;
        }
    }

    private static Pointer describe(long address) throws IOException {
        int[] attributes = {
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE(),
            CU_POINTER_ATTRIBUTE_IS_MANAGED(),
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL(),
            CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE(),
            CU_POINTER_ATTRIBUTE_CONTEXT(),
            CU_POINTER_ATTRIBUTE_DEVICE_POINTER(),
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR(),
            CU_POINTER_ATTRIBUTE_RANGE_SIZE()
        };
        try (Arena arena = Arena.ofConfined()) {
            // The answers are 1, 4 or 8 bytes wide. In a zeroed little-endian word the width does not matter.
            MemorySegment answers = arena.allocate(C_LONG, attributes.length);
            MemorySegment slots = arena.allocate(C_POINTER, attributes.length);
            for (int i = 0; i < attributes.length; i++) {
                slots.setAtIndex(C_POINTER, i, answers.asSlice(i * C_LONG.byteSize()));
            }
            check(
                    cuPointerGetAttributes(attributes.length, arena.allocateFrom(C_INT, attributes), slots, address),
                    "cuPointerGetAttributes");
            long[] is = answers.toArray(C_LONG);
            return new Pointer((int) is[0], is[1] != 0, (int) is[2], is[3] != 0, is[4], is[5], is[6], is[7]);
        }
    }

    private synchronized boolean reaches(int ordinal, long owner) throws IOException {
        Boolean known = reachablePeers.get(ordinal);
        if (known == null) {
            known = enablePeer(ordinal);
            reachablePeers.put(ordinal, known);
        }
        if (!known) {
            return false;
        }
        try (CudaContext peer = new CudaContext(ordinal)) {
            return peer.handle.address() == owner;
        }
    }

    private boolean enablePeer(int ordinal) throws IOException {
        int device = CudaContext.deviceOf(ordinal);
        if (Output.ofInt(answer -> cuDeviceCanAccessPeer(answer, context.device, device)) == 0) {
            return false;
        }
        // The access ends with the peer's context, so that is held. It is never disabled: the engine may rely on it.
        CudaContext peer = peerContexts.make(() -> new CudaContext(ordinal), CudaContext::close);
        int result = cuCtxEnablePeerAccess(peer.handle, 0);
        return result == CUDA_SUCCESS() || result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED();
    }
}
