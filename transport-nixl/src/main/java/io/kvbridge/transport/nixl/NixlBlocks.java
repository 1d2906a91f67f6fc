package io.kvbridge.transport.nixl;

import io.kvbridge.transport.nixl.internal.PlainBlocks;

/**
 * Memory that a plain NIXL peer has registered, described by its addresses in that process. It is host memory unless
 * {@link #onGpu} says otherwise. Immutable. Addresses are unsigned.
 */
public interface NixlBlocks {
    /**
     * Some blocks of some planes, for a view of the same shape. Block {@code b} of a plane starts {@code b} strides after
     * its address. Neighbouring blocks are read as one range, so a plane must lie within one registered region.
     */
    static NixlBlocks of(long[] planeAddresses, long blockBytes, long strideBytes, int... blocks) {
        return PlainBlocks.of(planeAddresses, blockBytes, strideBytes, blocks);
    }

    /**
     * Any ranges, each within one registered region. One after another, they fill a view of as many bytes plane by plane,
     * and within a plane block by block.
     */
    static NixlBlocks ofRanges(long[] addresses, long[] lengths) {
        return PlainBlocks.ofRanges(addresses, lengths);
    }

    /** The same addresses in GPU memory, under the device id that the peer registered them with. */
    NixlBlocks onGpu(int device);

    long totalBytes();
}
