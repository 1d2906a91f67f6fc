package io.kvbridge.internal.io;

import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.Pipe;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Reads one connection's frames and chunks. Long runs go straight from the pipe to the blocks, and short ones through
 * the buffer. The payload of an attempt that has ended is read and thrown away, so that no late byte reaches a block
 * and the stream stays whole for the other copies.
 */
final class Inbound {
    /** What usually lies between two payloads: a confirm, a pad frame and a data frame. */
    private static final int GAP_BYTES = Frame.ALIGN_BYTES;

    private final Connection connection;
    private final Platform platform;
    private Buffers.@Nullable Buffer buffer;
    private boolean busy;
    private boolean stalled;
    private long bytesRead;

    private boolean inChunk;
    private @Nullable Chunk chunk;
    private int chunkLeft;

    /** A frame that is larger than the buffer, which grows only as its bytes come. */
    private @Nullable ByteArrayOutputStream longFrame;

    private FrameType longFrameType = FrameType.COPY;
    private int longFrameLeft;

    Inbound(Connection connection, Platform platform) {
        this.connection = connection;
        this.platform = platform;
    }

    boolean busy() {
        return busy;
    }

    /** Whether the next chunk is waiting for a staging window. */
    boolean stalled() {
        return stalled;
    }

    long bytesRead() {
        return bytesRead;
    }

    /** Reads once and handles what came; returns whether any byte did. */
    boolean step(Pipe pipe, boolean lineReadable) throws IOException {
        Pipe.Doorbell doorbell = pipe.doorbell();
        if (busy || !(lineReadable || stalled || (doorbell != null && doorbell.readable()))) {
            return false;
        }
        Buffers.Buffer in = buffer == null ? platform.buffers().take() : buffer;
        buffer = in;
        busy = true;
        try {
            if (stalled) {
                stalled = false;
                parse(in);
                if (stalled && doorbell != null && lineReadable) {
                    doorbell.answer();
                }
                return !stalled;
            }
            long read = read(pipe, in);
            bytesRead += read;
            parse(in);
            if (doorbell != null && lineReadable && read == 0) {
                doorbell.answer();
            }
            return read > 0;
        } finally {
            busy = false;
            if (in.isEmpty()) {
                free();
            }
        }
    }

    private long read(Pipe pipe, Buffers.Buffer in) throws IOException {
        in.compact();
        Chunk current = chunk;
        int left = chunkLeft;
        boolean direct = current != null && left > 0 && current.live() && current.runBytes >= pipe.minRunBytes();
        int before = in.tail.position();
        if (connection.bulk() && longFrame == null) {
            // Stop at the end of the next chunk's frame, so that its payload too can go straight to its blocks.
            long wanted = before + (direct ? 0L : left) + GAP_BYTES;
            in.tail.limit((int) Math.min(in.tail.capacity(), wanted));
        }
        if (current == null || !direct) {
            Movement read = () -> pipe.read(null, 0, in.tail);
            return read.runWithout(platform.monitor());
        }
        long read = current.touch(platform.monitor(), () -> pipe.read(current.cursor, left, in.tail));
        chunkLeft -= (int) (read - (in.tail.position() - before));
        return read;
    }

    private void parse(Buffers.Buffer in) throws IOException {
        ByteBuffer head = in.head();
        boolean progress = true;
        while (progress && head.hasRemaining() && connection.isOpen()) {
            if (inChunk && chunkLeft > 0) {
                unpack(in.memory, head);
            } else if (inChunk) {
                endChunk(head.get() == 1);
            } else if (longFrame != null) {
                extendLongFrame(longFrame, head);
            } else {
                progress = frame(head);
            }
        }
    }

    private boolean frame(ByteBuffer head) throws ProtocolException {
        if (head.remaining() < Frame.HEADER_BYTES) {
            return false;
        }
        int start = head.position() + Frame.HEADER_BYTES;
        int length = head.getInt(head.position());
        if (length < 0 || length > Limits.FRAME_BYTES) {
            throw new ProtocolException("a frame claims " + Integer.toUnsignedString(length) + " bytes; the limit is "
                    + Limits.FRAME_BYTES);
        }
        FrameType type = FrameType.of(head.get(start - 1));
        if (length > head.capacity() - Frame.HEADER_BYTES && type != FrameType.DATA) {
            longFrame = new ByteArrayOutputStream();
            longFrameType = type;
            longFrameLeft = length;
            head.position(start);
            return true;
        }
        if (type == FrameType.DATA && length != Frame.DATA_FRAME_BYTES - Frame.HEADER_BYTES) {
            throw new ProtocolException("a data frame has " + length + " bytes");
        }
        if (head.limit() - start < length) {
            return false;
        }
        if (type != FrameType.DATA) {
            head.position(start + length);
            deliver(type, head.slice(start, length));
            return true;
        }
        long attempt = head.getLong(start);
        stalled = !connection.handler().canLand(connection, attempt);
        if (!stalled) {
            head.position(start + Long.BYTES);
            beginChunk(attempt, head.getLong(), head.getInt());
        }
        return !stalled;
    }

    private void extendLongFrame(ByteArrayOutputStream frame, ByteBuffer head) throws ProtocolException {
        byte[] more = new byte[Math.min(longFrameLeft, head.remaining())];
        head.get(more);
        frame.writeBytes(more);
        longFrameLeft -= more.length;
        if (longFrameLeft == 0) {
            longFrame = null;
            deliver(longFrameType, ByteBuffer.wrap(frame.toByteArray()));
        }
    }

    private void deliver(FrameType type, ByteBuffer body) throws ProtocolException {
        if (type != FrameType.PAD) {
            connection.handler().frame(connection, type, new Body(body));
        }
    }

    private void beginChunk(long attempt, long offset, int length) throws ProtocolException {
        if (length <= 0) {
            throw new ProtocolException("a chunk claims " + length + " bytes");
        }
        chunk = connection.handler().land(attempt, offset, length);
        chunkLeft = length;
        inChunk = true;
    }

    private void unpack(MemorySegment memory, ByteBuffer head) throws IOException {
        Chunk current = chunk;
        int at = head.position();
        int bytes = Math.min(chunkLeft, head.remaining());
        if (current != null && current.live()) {
            current.touch(platform.monitor(), () -> {
                current.cursor.copyFrom(memory, at, bytes);
                return bytes;
            });
        }
        head.position(at + bytes);
        chunkLeft -= bytes;
    }

    /** An unconfirmed chunk never counts, so its attempt cannot succeed; the source's STOP says why. */
    private void endChunk(boolean confirmed) {
        Chunk current = chunk;
        chunk = null;
        inChunk = false;
        if (current == null || !current.live()) {
            return;
        }
        if (confirmed) {
            current.passed();
        } else {
            current.unconfirmed();
        }
    }

    void free() {
        if (buffer != null) {
            platform.buffers().give(buffer);
            buffer = null;
        }
    }
}
