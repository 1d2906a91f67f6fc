package io.kvbridge.gpu.cuda;

import static io.kvbridge.bindings.generated.cuda.cuda_h.*;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.MissingLibraryException;
import io.kvbridge.bindings.NativeLibrary;
import io.kvbridge.bindings.Preload;
import io.kvbridge.bindings.generated.cuda.cuda_h;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.gpu.CudaDevices;
import io.kvbridge.gpu.CudaIpc;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Vendor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** Loads and starts the CUDA driver. */
public final class Cuda implements Vendor {
    private static final String FIX = "install an NVIDIA driver for CUDA 11.7 or later, and give a container its GPUs;"
            + " KVBRIDGE_CUDA_LIBRARY names a libcuda.so.1 that is not on the library path";

    @Override
    public String kind() {
        return "cuda";
    }

    @Override
    public int count() throws IOException {
        NativeLibrary library = load();
        int started = cuInit(0);
        if (started == CUDA_ERROR_STUB_LIBRARY()) {
            throw new UnavailableException(library.file() + " is the toolkit's stub, not a driver; " + FIX);
        }
        try {
            if (started != CUDA_ERROR_NO_DEVICE()) {
                check(started, "cuInit");
                int count = Output.ofInt(answer -> check(cuDeviceGetCount(answer), "cuDeviceGetCount"));
                if (count > 0) {
                    return count;
                }
            }
        } catch (IOException e) {
            Shortage.ruleOut(e);
            throw new UnavailableException(e.getMessage() + "; check that nvidia-smi works here");
        }
        throw new UnavailableException("the CUDA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    }

    @Override
    public boolean simulated() throws IOException {
        return load().simulated();
    }

    @Override
    public boolean sharesByProcessId() {
        return false;
    }

    @Override
    public Driver open(int index) throws IOException {
        return new CudaDriver(index);
    }

    static void check(int result, String function) throws IOException {
        if (result != CUDA_SUCCESS()) {
            MemorySegment name = Output.ofHandle(answer -> cuGetErrorName(result, answer));
            throw new IOException(function + " failed with "
                    + (name.address() == 0
                            ? "error"
                            : name.reinterpret(Long.MAX_VALUE).getString(0))
                    + " (" + result + ")");
        }
    }

    private static NativeLibrary load() throws IOException {
        try {
            NativeLibrary library =
                    NativeLibrary.load(cuda_h.class, NativeLibrary.chosenFile("cuda", "libcuda.so.1"), Set.of(), FIX);
            Preload.from(CudaIpc.class, CudaDevices.class);
            return library;
        } catch (MissingLibraryException e) {
            throw new UnavailableException(String.valueOf(e.getMessage()));
        }
    }
}
