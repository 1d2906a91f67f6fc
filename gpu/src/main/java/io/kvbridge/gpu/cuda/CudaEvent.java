package io.kvbridge.gpu.cuda;

import static io.kvbridge.bindings.generated.cuda.cuda_h.*;
import static io.kvbridge.gpu.cuda.Cuda.check;

import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/**
 * An event of our own. One that was never recorded reads as done, so {@link #record} must have succeeded first.
 */
final class CudaEvent implements Driver.Event {
    private final MemorySegment handle;

    CudaEvent() throws IOException {
        handle = Output.ofHandle(answer -> check(cuEventCreate(answer, CU_EVENT_DISABLE_TIMING()), "cuEventCreate"));
    }

    /** Marks the work that is now on a stream. */
    static CudaEvent after(MemorySegment stream) throws IOException {
        int status = Output.ofInt(answer -> check(cuStreamIsCapturing(stream, answer), "cuStreamIsCapturing"));
        if (status != CU_STREAM_CAPTURE_STATUS_NONE()) {
            throw new IOException("the stream is capturing a graph, so its work has not been queued;"
                    + " make the gate after launching the graph");
        }
        try (Undo undo = new Undo()) {
            CudaEvent event = undo.make(CudaEvent::new, CudaEvent::close);
            event.record(stream);
            undo.keep();
            return event;
        }
    }

    void record(MemorySegment stream) throws IOException {
        check(cuEventRecord(handle, stream), "cuEventRecord");
    }

    @Override
    public boolean done() throws IOException {
        int result = cuEventQuery(handle);
        if (result == CUDA_ERROR_NOT_READY()) {
            return false;
        }
        check(result, "cuEventQuery");
        return true;
    }

    @Override
    public long handle() {
        return handle.address();
    }

    @Override
    public void close() throws IOException {
        check(cuEventDestroy_v2(handle), "cuEventDestroy");
    }
}
