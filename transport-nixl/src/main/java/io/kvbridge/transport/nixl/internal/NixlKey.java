package io.kvbridge.transport.nixl.internal;

import io.kvbridge.spi.Memory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * What a reader needs in order to read one registration of a bridge.
 *
 * @param blocks how many blocks each plane has
 * @param metadata NIXL's partial metadata of the regions
 */
@SuppressWarnings("ArrayRecordComponent") // Keys are told apart by generation, never by equals.
record NixlKey(long generation, int blocks, Regions regions, byte[] metadata) {
    private static final byte VERSION = 1;
    private static final int FIXED_BYTES = 26;
    private static final int SPAN_BYTES = 16;

    byte[] encode() {
        ByteBuffer out = ByteBuffer.allocate(FIXED_BYTES + regions.spans().size() * SPAN_BYTES + metadata.length);
        out.put(VERSION).putLong(generation).putInt(blocks);
        out.put((byte) (regions.location().gpu() ? 1 : 0))
                .putLong(regions.location().device());
        out.putInt(regions.spans().size());
        regions.spans().forEach(span -> out.putLong(span.address()).putLong(span.bytes()));
        return out.put(metadata).array();
    }

    static NixlKey decode(byte[] encoded) throws IOException {
        ByteBuffer in = ByteBuffer.wrap(encoded);
        if (encoded.length < FIXED_BYTES || in.get() != VERSION) {
            throw new IOException("the peer's NIXL key is not of version " + VERSION);
        }
        long generation = in.getLong();
        int blocks = in.getInt();
        MemoryLocation location = new MemoryLocation(in.get() != 0, in.getLong());
        int count = in.getInt();
        if (count < 0 || count > in.remaining() / SPAN_BYTES) {
            throw new IOException("the peer's NIXL key is cut short");
        }
        List<Memory.Span> spans = new ArrayList<>(count);
        while (spans.size() < count) {
            spans.add(new Memory.Span(in.getLong(), in.getLong()));
        }
        byte[] metadata = Arrays.copyOfRange(encoded, in.position(), encoded.length);
        return new NixlKey(generation, blocks, new Regions(location, spans), metadata);
    }
}
