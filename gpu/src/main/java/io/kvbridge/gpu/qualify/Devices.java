package io.kvbridge.gpu.qualify;

import io.kvbridge.UnavailableException;
import io.kvbridge.gpu.CudaDevices;
import io.kvbridge.gpu.LevelZeroDevices;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.device.GpuProvider;
import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;

/** Finds devices below the public API, where the driver's plain calls are in reach. */
final class Devices {
    private Devices() {}

    static GpuProvider of(String kind) throws UnavailableException {
        for (GpuProvider provider : List.of(new CudaDevices(), new LevelZeroDevices())) {
            if (provider.kind().equals(kind)) {
                return provider;
            }
        }
        throw new UnavailableException("there is no kind of GPU '" + kind + "'; use cuda or level-zero");
    }

    /** One plain copy by the driver, between any two of device memory and pinned memory. */
    static void plainCopy(GpuDevice device, long from, long to, long bytes) throws IOException {
        device.calls().run(driver -> {
            try (WorkQueue queue = driver.newQueue()) {
                queue.copy(from, to, bytes);
                Proof.ofQueue(queue);
            }
        });
    }

    static MemorySegment segment(Device.Allocation pinned) {
        return Objects.requireNonNull(pinned.segment());
    }
}
