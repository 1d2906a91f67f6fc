package io.kvbridge.gpu.cuda;

import static io.kvbridge.bindings.generated.cuda.cuda_h.*;
import static io.kvbridge.gpu.cuda.Cuda.check;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.generated.cuda.CUipcMemHandle_st;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Extent;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.OptionalLong;

/** One device, through the CUDA driver API. */
final class CudaDriver implements Driver {

    private final CudaContext context;
    private final CudaPointers pointers;
    private final WaitingStreams waitingStreams = new WaitingStreams();
    private final MemorySegment kernel;
    private final boolean needsRdmaFlush;
    private final Undo made;

    CudaDriver(int index) throws IOException {
        try (Undo undo = new Undo()) {
            CudaContext primary = undo.make(() -> new CudaContext(index), CudaContext::close);
            context = primary;
            pointers = new CudaPointers(primary);
            undo.add(pointers::close);
            undo.add(() -> {
                try (Scope _ = primary.enter()) {
                    waitingStreams.close();
                }
            });
            try (Scope _ = primary.enter()) {
                kernel = loadKernel(primary, undo);
            }
            // Where the host cannot flush, launching the work that reads the bytes is what makes them visible.
            needsRdmaFlush = primary.attribute(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING())
                            < CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER()
                    && (primary.attribute(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS())
                                    & CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST())
                            != 0;
            made = undo.keep();
        }
    }

    @Override
    public Scope enter() throws IOException {
        return context.enter();
    }

    @Override
    public Map<String, String> identity() throws IOException {
        return CudaIdentity.of(context);
    }

    @Override
    public OptionalLong freeBytes() throws IOException {
        return OptionalLong.of(Output.ofLong(
                free -> Output.ofLong(all -> check(cuMemGetInfo_v2(free, all), "cuMemGetInfo"))));
    }

    @Override
    public long allocate(long bytes, Undo undo) throws IOException {
        String call = "cuMemAlloc of " + bytes + " bytes";
        return undo.allocate(
                () -> Output.ofLong(answer -> check(cuMemAlloc_v2(answer, bytes), call)),
                address -> check(cuMemFree_v2(address), "cuMemFree"));
    }

    @Override
    public long allocatePinned(long bytes, Undo undo) throws IOException {
        int flags = CU_MEMHOSTALLOC_PORTABLE() | CU_MEMHOSTALLOC_DEVICEMAP();
        String call = "cuMemHostAlloc of " + bytes + " bytes";
        return undo.allocate(
                () -> Output.ofLong(answer -> check(cuMemHostAlloc(answer, bytes, flags), call)),
                address -> check(cuMemFreeHost(MemorySegment.ofAddress(address)), "cuMemFreeHost"));
    }

    @Override
    public void pin(long address, long bytes, Undo undo) throws IOException {
        int flags = CU_MEMHOSTREGISTER_PORTABLE() | CU_MEMHOSTREGISTER_DEVICEMAP();
        String call = "cuMemHostRegister of " + bytes + " bytes, none of which may be pinned already,";
        undo.make(
                () -> {
                    MemorySegment start = MemorySegment.ofAddress(address);
                    check(cuMemHostRegister_v2(start, bytes, flags), call);
                    return start;
                },
                start -> check(cuMemHostUnregister(start), "cuMemHostUnregister"));
    }

    @Override
    public Extent locate(long address, long bytes) throws IOException {
        return pointers.locate(address, bytes);
    }

    @Override
    public WorkQueue newQueue() throws IOException {
        return new CudaStream(kernel);
    }

    @Override
    public Event afterStream(long handle) throws IOException {
        return CudaEvent.after(MemorySegment.ofAddress(handle));
    }

    @Override
    public Event afterEvent(long event) throws IOException {
        return waitingStreams.after(MemorySegment.ofAddress(event));
    }

    @Override
    public boolean belongsToThread(long stream) {
        return stream == CU_STREAM_PER_THREAD().address();
    }

    @Override
    public void synchronize() throws IOException {
        check(cuCtxSynchronize(), "cuCtxSynchronize");
    }

    @Override
    public void prepareForRdma(long address) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            int result =
                    cuPointerSetAttribute(arena.allocateFrom(C_INT, 1), CU_POINTER_ATTRIBUTE_SYNC_MEMOPS(), address);
            // Memory from the virtual memory calls has no such attribute; a gate orders its writes instead.
            if (result != CUDA_ERROR_NOT_SUPPORTED()) {
                check(result, "cuPointerSetAttribute");
            }
        }
    }

    @Override
    public boolean needsRdmaFlush() {
        return needsRdmaFlush;
    }

    @Override
    public void flushRdmaWrites() throws IOException {
        check(
                cuFlushGPUDirectRDMAWrites(
                        CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX(),
                        CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER()),
                "cuFlushGPUDirectRDMAWrites");
    }

    @Override
    public Device.DmaBuf exportDmaBuf(Extent allocation, long address, long bytes) throws IOException {
        if (context.attribute(CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED()) == 0) {
            throw new UnavailableException(
                    "this GPU or its driver has no dma-buf, which takes NVIDIA's open kernel module and Linux 5.12");
        }
        long page = Libc.pageBytes();
        long offset = address & (page - 1);
        long pages = Math.ceilDiv(offset + bytes, page) * page;
        return new Device.DmaBuf(
                Output.ofInt(answer -> check(
                        cuMemGetHandleForAddressRange(
                                answer, address - offset, pages, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD(), 0),
                        "cuMemGetHandleForAddressRange")),
                offset);
    }

    @Override
    public byte[] share(Extent allocation) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = CUipcMemHandle_st.allocate(arena);
            int result = cuIpcGetMemHandle(handle, allocation.base());
            if (result == CUDA_ERROR_INVALID_VALUE() || result == CUDA_ERROR_NOT_SUPPORTED()) {
                throw new UnavailableException("cuIpcGetMemHandle refuses this memory (error " + result
                        + "), as it does all from cuMemMap, a memory pool or PyTorch's expandable_segments");
            }
            check(result, "cuIpcGetMemHandle");
            return handle.toArray(C_CHAR);
        }
    }

    @Override
    public Mapping map(byte[] handle, long bytes) throws IOException {
        if (handle.length != CUipcMemHandle_st.sizeof()) {
            throw new IOException("a CUDA IPC handle of " + handle.length + " bytes is malformed");
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment byValue = arena.allocateFrom(C_CHAR, handle);
            return new OpenHandle(Output.ofLong(answer -> check(
                    cuIpcOpenMemHandle_v2(answer, byValue, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS()),
                    "cuIpcOpenMemHandle")));
        }
    }

    @Override
    public void close() throws IOException {
        made.close();
    }

    /** It is loaded now, and not at its first launch, because loading may wait for all the device's work. */
    private static MemorySegment loadKernel(CudaContext context, Undo undo) throws IOException {
        try (Arena arena = Arena.ofConfined();
                InputStream ptx = CudaDriver.class.getResourceAsStream(WorkQueue.KERNEL + ".ptx")) {
            MemorySegment text = arena.allocateFrom(new String(ptx.readAllBytes(), StandardCharsets.US_ASCII));
            MemorySegment module = undo.make(
                    () -> Output.ofHandle(
                            answer -> check(
                                    cuModuleLoadData(answer, text),
                                    "cuModuleLoadData, which needs compute capability 7.0 and the driver's libnvidia-ptxjitcompiler,")),
                    loaded -> {
                        try (Scope _ = context.enter()) {
                            check(cuModuleUnload(loaded), "cuModuleUnload");
                        }
                    });
            MemorySegment name = arena.allocateFrom(WorkQueue.KERNEL);
            return Output.ofHandle(answer -> check(cuModuleGetFunction(answer, module, name), "cuModuleGetFunction"));
        }
    }

    private record OpenHandle(long address) implements Mapping {
        @Override
        public void close() throws IOException {
            check(cuIpcCloseMemHandle(address), "cuIpcCloseMemHandle");
        }
    }
}
