package io.kvbridge.internal.wire;

import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Encodes a frame: the body's length in 4 bytes, the type in 1, then the body. All numbers are big-endian. */
public final class FieldWriter {
    private ByteBuffer out = ByteBuffer.allocate(96);

    private FieldWriter() {}

    /** The frame's bytes, ready to be read. */
    public static ByteBuffer encode(Frame frame) {
        FieldWriter writer = new FieldWriter();
        writer.out.putInt(0).put(frame.type().code());
        frame.write(writer);
        return writer.out.putInt(0, writer.out.position() - Frame.HEADER_BYTES).flip();
    }

    FieldWriter flag(boolean value) {
        room(1).put((byte) (value ? 1 : 0));
        return this;
    }

    FieldWriter int32(int value) {
        room(Integer.BYTES).putInt(value);
        return this;
    }

    FieldWriter int64(long value) {
        room(Long.BYTES).putLong(value);
        return this;
    }

    FieldWriter bytes(byte[] value) {
        int32(value.length).room(value.length).put(value);
        return this;
    }

    FieldWriter text(String value) {
        return bytes(value.getBytes(StandardCharsets.UTF_8));
    }

    /** Writes a result as the peer should hear of it. */
    FieldWriter result(Result result) {
        Result told = result.forPeer();
        return text(told.reason().name()).text(told.detail()).text(told.retry().name());
    }

    FieldWriter positions(Footprint positions) {
        Stripes bytes = positions.bytes();
        indices(positions.blocks()).indices(positions.planes());
        return int64(bytes.offset()).int64(bytes.length()).int64(bytes.stride()).int64(bytes.count());
    }

    /** Writes where runs lie, at a size that follows planes plus blocks. */
    FieldWriter runs(Runs runs) {
        int32(runs.planes().size());
        for (Memory.Area plane : runs.planes()) {
            int64(plane.address()).int64(plane.blockBytes()).int64(plane.strideBytes());
        }
        int32(runs.blockCount()).room(runs.blockCount() * Integer.BYTES);
        out.asIntBuffer().put(runs.blockIds());
        out.position(out.position() + runs.blockCount() * Integer.BYTES);
        Runs.Pattern bytes = runs.pattern();
        flag(bytes != null);
        return bytes == null
                ? this
                : int64(bytes.offset())
                        .int64(bytes.length())
                        .int64(bytes.stride())
                        .int64(bytes.count());
    }

    private FieldWriter indices(Indices indices) {
        boolean listed = indices.array() != null;
        flag(listed).int32(indices.size());
        if (!listed) {
            return int32(indices.first());
        }
        room(indices.size() * Integer.BYTES);
        for (int i = 0; i < indices.size(); i++) {
            out.putInt(indices.get(i));
        }
        return this;
    }

    private ByteBuffer room(int bytes) {
        if (out.remaining() < bytes) {
            out = ByteBuffer.allocate(Math.max(2 * out.capacity(), out.position() + bytes + 64))
                    .put(out.flip());
        }
        return out;
    }
}
