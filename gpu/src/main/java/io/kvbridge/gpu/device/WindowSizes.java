package io.kvbridge.gpu.device;

/**
 * How much of a copy is on a device at once. Each slot carries one window, and the slots overlap.
 *
 * @param pieces the entries of a slot's table
 * @param pieceBytes the most that one group of the kernel's threads copies
 * @param deviceBytes a window between two places in device memory
 * @param pinnedBytes a window to or from pinned memory, and each slot's buffer on the device
 * @param pageableBytes a window to or from other host memory, and each slot's pinned buffer; at most {@code pinnedBytes}
 */
public record WindowSizes(
        int slots, int pieces, long pieceBytes, long deviceBytes, long pinnedBytes, long pageableBytes) {
    // A full window takes about 100 microseconds on HBM3, PCIe 5 or one core, against some 10 for its driver calls.
    static final WindowSizes DEFAULT = new WindowSizes(4, 4096, 64 << 10, 256 << 20, 8 << 20, 1 << 20);
}
