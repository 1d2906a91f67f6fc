package io.kvbridge.gpu.cuda;

import static io.kvbridge.bindings.generated.cuda.cuda_h.*;
import static io.kvbridge.gpu.cuda.Cuda.check;

import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Output;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A hold on a device's primary context, which is the one that the CUDA runtime, and so an engine, uses. */
final class CudaContext implements AutoCloseable {
    final int ordinal;
    final int device;
    final MemorySegment handle;

    CudaContext(int ordinal) throws IOException {
        this.ordinal = ordinal;
        device = deviceOf(ordinal);
        handle = Output.ofHandle(answer -> check(cuDevicePrimaryCtxRetain(answer, device), "cuDevicePrimaryCtxRetain"));
    }

    static int deviceOf(int ordinal) throws IOException {
        return Output.ofInt(answer -> check(cuDeviceGet(answer, ordinal), "cuDeviceGet"));
    }

    Driver.Scope enter() throws IOException {
        Entered scope = new Entered();
        try {
            check(cuCtxPushCurrent_v2(handle), "cuCtxPushCurrent");
        } catch (IOException | RuntimeException | Error e) {
            scope.arena.close();
            throw e;
        }
        // In the default mode, querying an event or allocating would ruin a graph that any other thread is capturing.
        cuThreadExchangeStreamCaptureMode(scope.captureMode);
        return scope;
    }

    /** An attribute of the device; 0 if the driver is too old to know it. */
    int attribute(int attribute) throws IOException {
        return Output.ofInt(answer -> {
            int result = cuDeviceGetAttribute(answer, attribute, device);
            // Any other failure says nothing of the device, and 0 would mean, for one, that it needs no flush.
            if (result != CUDA_ERROR_INVALID_VALUE()) {
                check(result, "cuDeviceGetAttribute");
            }
        });
    }

    @Override
    public void close() throws IOException {
        check(cuDevicePrimaryCtxRelease_v2(device), "cuDevicePrimaryCtxRelease");
    }

    @SuppressWarnings("MustBeClosedChecker") // close() closes the arena.
    private static final class Entered implements Driver.Scope {
        final Arena arena = Arena.ofConfined();
        final MemorySegment captureMode = arena.allocateFrom(C_INT, CU_STREAM_CAPTURE_MODE_RELAXED());
        final MemorySegment popped = arena.allocate(C_POINTER);

        @Override
        public void close() {
            cuThreadExchangeStreamCaptureMode(captureMode);
            cuCtxPopCurrent_v2(popped);
            arena.close();
        }
    }
}
