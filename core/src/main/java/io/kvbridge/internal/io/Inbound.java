package io.kvbridge.internal.io;

import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.wire.ChunkFormat;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.Pipe;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Reads one connection's frames and chunks. Frames are decoded here, and handed over in batches under the lock. Payload
 * never takes the lock: long runs go straight from the pipe to the blocks, and short ones through a buffer.
 *
 * <p>The payload of an attempt that has ended is read and thrown away. So no late byte reaches a block, and the stream
 * stays whole for the other copies.
 */
final class Inbound {
    /** What usually lies between two payloads: a trailer, a pad frame and a data frame. */
    private static final int GAP_BYTES = ChunkFormat.ALIGN_BYTES;

    /** Bounds how long one batch holds the lock. */
    private static final int FRAMES_PER_BATCH = 64;

    private final Connection connection;
    private final Monitor monitor;
    private final List<Frame> batch = new ArrayList<>();
    private final Runnable handleBatch = this::handleBatch;
    private final AtomicLong bytesRead = new AtomicLong();
    private @Nullable ProtocolException violation;
    private Buffers.@Nullable Buffer buffer;
    private volatile boolean stalled;

    // The chunk being read. It is null while its payload is thrown away.
    private boolean inChunk;
    private @Nullable Chunk chunk;
    private boolean chunkChecked;
    private long chunkAttempt;
    private long chunkEnd;
    private int chunkLeft;

    /** A frame that is larger than the buffer. It grows only as its bytes come. */
    private @Nullable ByteArrayOutputStream longFrame;

    private FrameType longFrameType = FrameType.COPY;
    private int longFrameLeft;

    Inbound(Connection connection, Monitor monitor) {
        this.connection = connection;
        this.monitor = monitor;
    }

    /** Whether the next chunk is waiting for a staging window. */
    boolean stalled() {
        return stalled;
    }

    long bytesRead() {
        return bytesRead.get();
    }

    /** Reads once and handles what came; returns whether any byte did. */
    boolean step(Pipe pipe, boolean lineReadable) throws IOException {
        Pipe.Doorbell doorbell = pipe.doorbell();
        if (!(lineReadable || stalled || (doorbell != null && doorbell.readable()))) {
            return false;
        }
        Buffers.Buffer in = buffer == null ? connection.socket().buffers().take() : buffer;
        buffer = in;
        boolean moved;
        if (stalled) {
            stalled = false;
            parse(in);
            moved = !stalled;
        } else {
            long read = read(pipe, in);
            bytesRead.setRelease(bytesRead.getPlain() + read);
            parse(in);
            moved = read > 0;
        }
        if (doorbell != null && lineReadable && !moved) {
            doorbell.answer();
        }
        if (in.isEmpty()) {
            free();
        }
        return moved;
    }

    private long read(Pipe pipe, Buffers.Buffer in) throws IOException {
        in.compact();
        Chunk current = chunk;
        boolean direct = current != null && chunkLeft > 0 && current.live() && current.runBytes >= pipe.minRunBytes();
        int before = in.tail.position();
        if (connection.bulk() && longFrame == null) {
            // Stop at the end of the next chunk's frame, so that its payload too can go straight to its blocks.
            long wanted = before + (direct ? 0L : chunkLeft) + GAP_BYTES;
            in.tail.limit((int) Math.min(in.tail.capacity(), wanted));
        }
        long read = current != null && direct ? current.transfer(pipe, in.tail, chunkLeft, Chunk.Move.READ) : -1;
        if (read < 0) {
            return pipe.read(null, 0, in.tail);
        }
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
                progress = endChunk(head);
            } else if (longFrame != null) {
                extendLongFrame(longFrame, head);
            } else {
                progress = frame(head);
            }
        }
        deliver();
    }

    /** Returns false if it must wait for more bytes, or for a staging window. */
    private boolean frame(ByteBuffer head) throws ProtocolException {
        if (head.remaining() < Frame.HEADER_BYTES) {
            return false;
        }
        int body = head.position() + Frame.HEADER_BYTES;
        int length = head.getInt(head.position());
        if (length < 0 || length > Limits.FRAME_BYTES) {
            throw new ProtocolException("a frame claims " + Integer.toUnsignedString(length) + " bytes; the limit is "
                    + Limits.FRAME_BYTES);
        }
        FrameType type = FrameType.of(head.get(body - 1));
        if (type.startsChunk() && length != ChunkFormat.BODY_BYTES) {
            throw new ProtocolException("a data frame has " + length + " bytes");
        }
        if (length > head.capacity() - Frame.HEADER_BYTES) {
            longFrame = new ByteArrayOutputStream();
            longFrameType = type;
            longFrameLeft = length;
            head.position(body);
            return true;
        }
        if (head.limit() - body < length) {
            return false;
        }
        if (!type.startsChunk()) {
            decode(type, head.slice(body, length));
        } else if (!beginChunk(type, head, body)) {
            return false;
        }
        head.position(body + length);
        return true;
    }

    private void extendLongFrame(ByteArrayOutputStream frame, ByteBuffer head) throws ProtocolException {
        byte[] more = new byte[Math.min(longFrameLeft, head.remaining())];
        head.get(more);
        frame.writeBytes(more);
        longFrameLeft -= more.length;
        if (longFrameLeft == 0) {
            longFrame = null;
            decode(longFrameType, ByteBuffer.wrap(frame.toByteArray()));
        }
    }

    private void decode(FrameType type, ByteBuffer body) throws ProtocolException {
        if (type != FrameType.PAD) {
            batch.add(type.read(body));
        }
        if (batch.size() == FRAMES_PER_BATCH) {
            deliver();
        }
    }

    private void deliver() throws ProtocolException {
        if (!batch.isEmpty()) {
            monitor.runNow(handleBatch);
            batch.clear();
        }
        if (violation != null) {
            throw violation;
        }
    }

    private void handleBatch() {
        try {
            for (int i = 0; i < batch.size() && connection.isOpen(); i++) {
                connection.handler().frame(connection, batch.get(i));
            }
        } catch (ProtocolException e) {
            violation = e;
        }
    }

    private boolean beginChunk(FrameType type, ByteBuffer head, int body) throws ProtocolException {
        // One of the frames before it may start this chunk's attempt.
        deliver();
        Payload payload = connection.payload();
        if (payload == null) {
            throw new ProtocolException("payload came on a connection that is no pipe");
        }
        chunkAttempt = ChunkFormat.attempt(head, body);
        if (!payload.canLand(connection, chunkAttempt)) {
            stalled = true;
            return false;
        }
        long offset = ChunkFormat.offset(head, body);
        chunkLeft = ChunkFormat.length(head, body);
        chunkEnd = offset + chunkLeft;
        chunkChecked = type == FrameType.CHECKED_DATA;
        chunk = payload.land(chunkAttempt, offset, chunkLeft);
        inChunk = true;
        return true;
    }

    private void unpack(MemorySegment memory, ByteBuffer head) {
        int bytes = Math.min(chunkLeft, head.remaining());
        if (chunk != null && !chunk.copy(memory, head.position(), bytes, false)) {
            chunk = null;
        }
        head.position(head.position() + bytes);
        chunkLeft -= bytes;
    }

    /** An unconfirmed chunk never counts, so its attempt cannot succeed. The source's STOP frame says why. */
    private boolean endChunk(ByteBuffer head) throws IOException {
        if (head.remaining() < ChunkFormat.trailerBytes(chunkChecked)) {
            return false;
        }
        byte hold = ChunkFormat.readTrailer(head, chunkChecked, chunkAttempt, chunkEnd);
        Chunk ended = chunk;
        chunk = null;
        inChunk = false;
        if (ended != null && ended.live()) {
            if (hold == ChunkFormat.LENT) {
                ended.markLent();
            }
            ended.passed(hold == ChunkFormat.HELD || hold == ChunkFormat.LENT);
        }
        return true;
    }

    void free() {
        if (buffer != null) {
            buffer.giveBack();
            buffer = null;
        }
    }
}
