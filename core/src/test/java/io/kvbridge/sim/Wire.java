package io.kvbridge.sim;

import io.kvbridge.internal.wire.ChunkFormat;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** One direction of a connection. It keeps all that was written, so that it can repeat any frame. */
final class Wire {
    private final World world;
    private final String name;

    private final List<int[]> toRepeat = new ArrayList<>();
    private ByteBuffer bytes = ByteBuffer.allocate(1024);
    /** Where the first frame starts that is not yet written whole. */
    private int frameStart;

    private int delivered;
    private int taken;

    Wire(World world, String name, int handshakeBytes) {
        this.world = world;
        this.name = name;

        frameStart = handshakeBytes;
    }

    int room() {
        return Math.max(0, world.conditions.wireBytes - (bytes.position() - taken));
    }

    void put(byte value) {
        grow(1).put(value);
    }

    void put(ByteBuffer from, int count) {
        grow(count).put(bytes.position(), from, from.position(), count).position(bytes.position() + count);
        from.position(from.position() + count);
    }

    /** Ends one write, and returns how far the wire is written. */
    int flush() {
        for (int end = frameEnd(); end <= bytes.position(); end = frameEnd()) {
            boolean data = isData(frameStart);
            if (data && bytes.get(end - 1) == 0) {
                world.reach(Reached.UNCONFIRMED_CHUNK);
            }
            if (world.tracing()) {
                world.say(name, describe(end));
            }
            if (world.conditions.repeatsFrames && world.chance(15)) {
                toRepeat.add(new int[] {frameStart, end});
            }
            frameStart = end;
        }
        if (frameStart == bytes.position() && !toRepeat.isEmpty() && world.chance(50)) {
            int[] frame = toRepeat.remove(world.random.nextInt(toRepeat.size()));
            world.reach(isData(frame[0]) ? Reached.PAYLOAD_REPEATED : Reached.FRAME_REPEATED);
            world.say(name, "a frame is repeated");
            grow(frame[1] - frame[0]).put(bytes.array(), frame[0], frame[1] - frame[0]);
            frameStart = bytes.position();
        }
        return bytes.position();
    }

    private int frameEnd() {
        int written = bytes.position() - frameStart;
        if (written < Frame.HEADER_BYTES || (isData(frameStart) && written < ChunkFormat.HEAD_BYTES)) {
            return Integer.MAX_VALUE;
        }
        int end = frameStart + Frame.HEADER_BYTES + bytes.getInt(frameStart);
        return isData(frameStart) ? end + bytes.getInt(end - Integer.BYTES) + ChunkFormat.trailerBytes(true) : end;
    }

    private boolean isData(int start) {
        return bytes.get(start + Integer.BYTES) == FrameType.CHECKED_DATA.code();
    }

    private String describe(int end) {
        try {
            FrameType type = FrameType.of(bytes.get(frameStart + Integer.BYTES));
            int body = frameStart + Frame.HEADER_BYTES;
            return end - body < Long.BYTES ? type.name() : type + " " + bytes.getLong(body);
        } catch (ProtocolException e) {
            throw new IllegalStateException(e);
        }
    }

    private ByteBuffer grow(int count) {
        if (bytes.remaining() < count) {
            bytes = ByteBuffer.allocate(2 * bytes.capacity() + count).put(bytes.flip());
        }
        return bytes;
    }

    void deliver(int upTo) {
        delivered = Math.max(delivered, upTo);
    }

    int available() {
        return delivered - taken;
    }

    byte take() {
        return bytes.get(taken++);
    }

    void take(ByteBuffer to, int count) {
        to.put(bytes.array(), taken, count);
        taken += count;
    }
}
