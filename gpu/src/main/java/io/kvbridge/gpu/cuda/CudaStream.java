package io.kvbridge.gpu.cuda;

import static io.kvbridge.bindings.generated.cuda.cuda_h.*;
import static io.kvbridge.gpu.cuda.Cuda.check;

import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.WorkQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A stream of our own. */
final class CudaStream implements WorkQueue {
    private final MemorySegment kernel;
    private final MemorySegment stream;
    private final CudaEvent event;
    private final Undo made;
    private final Arena arena = Arena.ofAuto();
    private final MemorySegment table = arena.allocate(C_LONG);
    private final MemorySegment parameters = arena.allocateFrom(C_POINTER, table);

    CudaStream(MemorySegment kernel) throws IOException {
        this.kernel = kernel;
        try (Undo undo = new Undo()) {
            // At the highest priority, the kernel's blocks go ahead of those that the engine has waiting.
            int priority = Output.ofInt(greatest -> Output.ofInt(
                    least -> check(cuCtxGetStreamPriorityRange(least, greatest), "cuCtxGetStreamPriorityRange")));
            stream = undo.make(() -> create(priority), CudaStream::destroy);
            event = undo.make(CudaEvent::new, CudaEvent::close);
            made = undo.keep();
        }
    }

    /** Makes a stream that neither waits for the engine's default stream nor holds it up. */
    static MemorySegment create(int priority) throws IOException {
        return Output.ofHandle(answer ->
                check(cuStreamCreateWithPriority(answer, CU_STREAM_NON_BLOCKING(), priority), "cuStreamCreate"));
    }

    /** It returns at once, and leaves the stream's work to finish. */
    static void destroy(MemorySegment stream) throws IOException {
        check(cuStreamDestroy_v2(stream), "cuStreamDestroy");
    }

    @Override
    public void copy(long from, long to, long bytes) throws IOException {
        check(cuMemcpyAsync(to, from, bytes, stream), "cuMemcpyAsync");
    }

    @Override
    public void copyPieces(long address, int pieces) throws IOException {
        table.set(C_LONG, 0, address);
        check(
                cuLaunchKernel(
                        kernel, pieces, 1, 1, THREADS_PER_PIECE, 1, 1, 0, stream, parameters, MemorySegment.NULL),
                "cuLaunchKernel");
    }

    @Override
    public void mark() throws IOException {
        event.record(stream);
    }

    @Override
    public boolean done() throws IOException {
        return event.done();
    }

    @Override
    public long handle() {
        return stream.address();
    }

    @Override
    public void close() throws IOException {
        made.close();
    }
}
