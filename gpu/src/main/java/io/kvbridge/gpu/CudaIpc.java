package io.kvbridge.gpu;

import io.kvbridge.gpu.cuda.Cuda;
import io.kvbridge.gpu.ipc.IpcProvider;

/** The path {@code local/cuda-ipc}. */
public final class CudaIpc extends IpcProvider {
    public CudaIpc() {
        super(new Cuda());
    }
}
