package io.kvbridge.gpu;

import io.kvbridge.gpu.cuda.Cuda;
import io.kvbridge.gpu.device.GpuProvider;

/** NVIDIA's GPUs. */
public final class CudaDevices extends GpuProvider {
    public CudaDevices() {
        super(new Cuda());
    }
}
