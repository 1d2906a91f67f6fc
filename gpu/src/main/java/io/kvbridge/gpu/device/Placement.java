package io.kvbridge.gpu.device;

import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Extent;
import io.kvbridge.spi.Memory;
import java.io.IOException;
import java.util.List;

/** Where one side of a copy lies, for the device that does the copy. */
enum Placement {
    /** On this device, or on one that its kernels reach. */
    DEVICE,
    /** On a GPU that they do not reach. */
    OTHER_GPU,
    PINNED,
    /** Host memory that only the CPU may touch. */
    PAGEABLE;

    static Placement of(Memory memory, GpuDevice device, Driver driver) throws IOException {
        if (memory.onHost()) {
            return ofHost(memory.spans(), driver);
        }
        return device.sameAs(memory.device()) || all(memory.spans(), Extent.Kind.REACHABLE_PEER, driver)
                ? DEVICE
                : OTHER_GPU;
    }

    static Placement ofHost(List<Memory.Span> spans, Driver driver) throws IOException {
        return all(spans, Extent.Kind.PINNED, driver) ? PINNED : PAGEABLE;
    }

    private static boolean all(List<Memory.Span> spans, Extent.Kind kind, Driver driver) throws IOException {
        for (Memory.Span span : spans) {
            Extent extent = driver.locate(span.address(), span.bytes());
            if (extent.kind() != kind || !extent.covers(span.address(), span.bytes())) {
                return false;
            }
        }
        return true;
    }
}
