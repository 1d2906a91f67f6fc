package io.kvbridge.gpu.cuda;

import static io.kvbridge.bindings.generated.cuda.cuda_h.*;
import static io.kvbridge.gpu.cuda.Cuda.check;

import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** An event of our own. One that was never recorded reads as done, so {@link #record} must have succeeded first. */
final class CudaEvent implements Driver.Event {
    private final MemorySegment handle;

    CudaEvent() throws IOException {
        handle = Output.ofHandle(answer -> check(cuEventCreate(answer, CU_EVENT_DISABLE_TIMING()), "cuEventCreate"));
    }

    static CudaEvent recordedOn(MemorySegment stream) throws IOException {
        try (Undo undo = new Undo()) {
            CudaEvent event = new CudaEvent();
            undo.add(event::close);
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
