package io.kvbridge.kv;

/** Where the planes of one pool lie in an engine's buffers. */
record Placement(Buffers buffers, boolean together) {
    enum Buffers {
        PER_PLANE,
        PER_LAYER,
        ONE,
        ONE_BLOCKS_OUTERMOST
    }

    /** Block 0 of a plane lies {@code offset} bytes into a buffer. */
    record Position(int buffer, long offset, long stride) {}

    int bufferCount(int layers, int planesPerLayer) {
        return switch (buffers) {
            case PER_PLANE -> layers * planesPerLayer;
            case PER_LAYER -> layers;
            case ONE, ONE_BLOCKS_OUTERMOST -> 1;
        };
    }

    Position locate(int plane, int layers, int planesPerLayer, int blocks, long blockBytes) {
        int layer = plane / planesPerLayer;
        long withinLayer = plane % planesPerLayer * (together ? blockBytes : blocks * blockBytes);
        long stride = together ? planesPerLayer * blockBytes : blockBytes;
        return switch (buffers) {
            case PER_PLANE -> new Position(plane, 0, blockBytes);
            case PER_LAYER -> new Position(layer, withinLayer, stride);
            case ONE -> new Position(0, blockBytes * blocks * planesPerLayer * layer + withinLayer, stride);
            case ONE_BLOCKS_OUTERMOST -> new Position(0, plane * blockBytes, blockBytes * planesPerLayer * layers);
        };
    }
}
