package io.kvbridge;

import io.kvbridge.internal.device.OpenGpu;
import io.kvbridge.internal.device.PlaneAt;
import io.kvbridge.spi.Memory;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * Where one slice of every block lies: for instance one layer's K. Block {@code b} starts {@code b} strides in. It is
 * an immutable description for {@link Bridge#adopt}, and owns no memory.
 */
public interface Plane {
    /** Host memory whose blocks lie side by side. The segment must be native, writable and not confined. */
    static Plane of(MemorySegment memory, long blockBytes) {
        return of(memory, blockBytes, blockBytes);
    }

    /** Host memory whose blocks start {@code strideBytes} apart. */
    static Plane of(MemorySegment memory, long blockBytes, long strideBytes) {
        return PlaneAt.onHost(memory, blockBytes, strideBytes);
    }

    /** GPU memory at a device pointer, which may lie anywhere within an allocation. */
    static Plane on(Gpu gpu, long address, long blockBytes, long strideBytes) {
        return new PlaneAt(
                (OpenGpu) Objects.requireNonNull(gpu), new Memory.Area(address, blockBytes, strideBytes, null));
    }

    /** The address of block 0, unsigned. */
    long address();

    /** The length of one block in this plane. */
    long blockBytes();

    /** The distance from the start of one block to the start of the next. */
    long strideBytes();
}
