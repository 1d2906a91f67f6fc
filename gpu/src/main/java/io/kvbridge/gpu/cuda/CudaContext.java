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
        check(cuCtxPushCurrent_v2(handle), "cuCtxPushCurrent");
        // In the default mode, querying an event or allocating would ruin a graph that any other thread is capturing.
        int mode = exchangeCaptureMode(CU_STREAM_CAPTURE_MODE_RELAXED());
        return () -> {
            exchangeCaptureMode(mode);
            try (Arena arena = Arena.ofConfined()) {
                cuCtxPopCurrent_v2(arena.allocate(C_POINTER));
            }
        };
    }

    /** An attribute of the device; 0 if the driver is too old to know it. */
    int attribute(int attribute) throws IOException {
        return Output.ofInt(answer -> cuDeviceGetAttribute(answer, attribute, device));
    }

    @Override
    public void close() throws IOException {
        check(cuDevicePrimaryCtxRelease_v2(device), "cuDevicePrimaryCtxRelease");
    }

    private static int exchangeCaptureMode(int mode) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment exchanged = arena.allocateFrom(C_INT, mode);
            cuThreadExchangeStreamCaptureMode(exchanged);
            return exchanged.get(C_INT, 0);
        }
    }
}
