package io.kvbridge.internal.wire;

import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Builds one frame: the body's length in 4 bytes, the type in 1, then the body. All numbers are big-endian. */
public final class Frame {
    public static final int HEADER_BYTES = Integer.BYTES + 1;
    public static final int DATA_FRAME_BYTES = HEADER_BYTES + 2 * Long.BYTES + Integer.BYTES;

    public static final int ALIGN_BYTES = 64;

    private static final byte[] ZEROS = new byte[ALIGN_BYTES];

    private ByteBuffer out = ByteBuffer.allocate(96);

    public Frame(FrameType type) {
        out.putInt(0).put(type.code());
    }

    /** A frame whose body begins with the id of what it is about. */
    public static Frame about(FrameType type, long id) {
        return new Frame(type).int64(id);
    }

    /** Writes a {@link FrameType#DATA} frame straight into a buffer. */
    public static void data(ByteBuffer out, long attempt, long offset, int length) {
        out.putInt(DATA_FRAME_BYTES - HEADER_BYTES).put(FrameType.DATA.code());
        out.putLong(attempt).putLong(offset).putInt(length);
    }

    /** Writes the {@link FrameType#PAD} frame, if any, that aligns the payload of a data frame at this position. */
    public static void pad(ByteBuffer out, long position) {
        if ((position + DATA_FRAME_BYTES) % ALIGN_BYTES != 0) {
            int zeros = Math.floorMod(-(position + HEADER_BYTES + DATA_FRAME_BYTES), ALIGN_BYTES);
            out.putInt(zeros).put(FrameType.PAD.code()).put(ZEROS, 0, zeros);
        }
    }

    public Frame flag(boolean value) {
        room(1).put((byte) (value ? 1 : 0));
        return this;
    }

    public Frame int32(int value) {
        room(Integer.BYTES).putInt(value);
        return this;
    }

    public Frame int64(long value) {
        room(Long.BYTES).putLong(value);
        return this;
    }

    public Frame bytes(byte[] value) {
        int32(value.length).room(value.length).put(value);
        return this;
    }

    public Frame text(String value) {
        return bytes(value.getBytes(StandardCharsets.UTF_8));
    }

    /** Writes a result as the peer should hear of it. */
    public Frame result(Result result) {
        Result told = result.forPeer();
        return text(told.reason().name()).text(told.detail()).text(told.retry().name());
    }

    public Frame positions(Footprint positions) {
        Stripes bytes = positions.bytes();
        indices(positions.blocks()).indices(positions.planes());
        return int64(bytes.offset()).int64(bytes.length()).int64(bytes.stride()).int64(bytes.count());
    }

    /** Writes where runs lie, at a size that follows planes plus blocks. */
    public Frame runs(Runs runs) {
        int32(runs.planes().size());
        for (Memory.Area plane : runs.planes()) {
            int64(plane.address()).int64(plane.blockBytes()).int64(plane.strideBytes());
        }
        int32(runs.blockCount()).room(runs.blockCount() * Integer.BYTES);
        for (int i = 0; i < runs.blockCount(); i++) {
            out.putInt(runs.blockId(i));
        }
        Runs.Pattern bytes = runs.pattern();
        flag(bytes != null);
        return bytes == null
                ? this
                : int64(bytes.offset())
                        .int64(bytes.length())
                        .int64(bytes.stride())
                        .int64(bytes.count());
    }

    /** The finished frame, ready to be read. */
    public ByteBuffer finish() {
        return out.putInt(0, out.position() - HEADER_BYTES).flip();
    }

    private Frame indices(Indices indices) {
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
