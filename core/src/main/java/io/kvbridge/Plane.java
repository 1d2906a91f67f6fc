package io.kvbridge;

import java.lang.foreign.MemorySegment;

/** Where one slice of every block lies: for instance one layer's K. Block {@code b} starts {@code b} strides in. */
public interface Plane {
    /** Host memory whose blocks lie side by side. The segment must be native, writable and not confined. */
    static Plane of(MemorySegment memory, long blockBytes) {
        return of(memory, blockBytes, blockBytes);
    }

    /** Host memory whose blocks start {@code strideBytes} apart. */
    static Plane of(MemorySegment memory, long blockBytes, long strideBytes) {
        throw new UnsupportedOperationException();
    }

    /** GPU memory at a device pointer, which may lie anywhere within an allocation. */
    static Plane on(Gpu gpu, long address, long blockBytes, long strideBytes) {
        throw new UnsupportedOperationException();
    }

    /** The address of block 0, unsigned. */
    long address();

    long blockBytes();

    long strideBytes();
}
