package io.kvbridge.internal.io;

import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.spi.Pipe;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes one connection's frames and chunks; a frame goes before the next chunk. Short runs are packed into the
 * buffer, and long ones go straight from the blocks to the pipe. A chunk whose attempt has ended is padded out without
 * touching its blocks and marked unconfirmed, so that the stream stays whole for the other copies.
 */
final class Outbound {
    /** A peer that asks and never reads the answers loses its connection. */
    private static final long MAX_QUEUED_BYTES = 8L * Limits.FRAME_BYTES;
    /** A frame of a few bytes costs the heap ten times that, so their number has a bound too. */
    private static final int MAX_QUEUED_FRAMES = 8 * Limits.COPIES_PER_PEER;

    /** Below this, sharing a system call with other chunks saves more than the copy costs. */
    private static final int MIN_DIRECT_CHUNK_BYTES = 16 << 10;

    private final Connection connection;
    private final Platform platform;
    private final ArrayDeque<ByteBuffer> frames = new ArrayDeque<>();

    private long queuedBytes;
    private long pipeBytes;
    private @Nullable Pipe pipe;
    private @Nullable Pipe nextPipe;
    private Buffers.@Nullable Buffer buffer;
    private @Nullable Chunk chunk;
    private int chunkLeft;
    private boolean direct;
    private boolean busy;
    private boolean blocked;

    Outbound(Connection connection, Platform platform) {
        this.connection = connection;
        this.platform = platform;
    }

    void use(Pipe next) {
        if (pipe == null || !hasFrames()) {
            switchTo(next);
        } else {
            nextPipe = next;
        }
    }

    private void switchTo(Pipe next) {
        pipe = next;
        nextPipe = null;
        pipeBytes = 0;
    }

    void enqueue(ByteBuffer frame) {
        frames.add(frame);
        queuedBytes += frame.remaining();
    }

    boolean hasFrames() {
        return !frames.isEmpty() || buffer != null;
    }

    boolean pending() {
        return hasFrames() || chunk != null || connection.handler().hasChunk();
    }

    boolean blocked() {
        return blocked;
    }

    boolean busy() {
        return busy;
    }

    /** Fills the buffer and writes once; returns whether any byte went. */
    boolean step() throws IOException {
        if (!pending()) {
            return false;
        }
        if (queuedBytes > MAX_QUEUED_BYTES || frames.size() > MAX_QUEUED_FRAMES) {
            throw new IOException("the peer does not read: " + queuedBytes + " bytes of frames wait for it");
        }
        Buffers.Buffer out = buffer == null ? platform.buffers().take() : buffer;
        buffer = out;
        busy = true;
        try {
            fill(out);
            return !connection.isClosed() && write(Objects.requireNonNull(pipe), out) > 0;
        } finally {
            busy = false;
            if (out.isEmpty()) {
                returnBuffer();
            }
            if (nextPipe != null && !hasFrames()) {
                switchTo(nextPipe);
            }
        }
    }

    private void fill(Buffers.Buffer out) throws IOException {
        while (out.tail.hasRemaining() && !connection.isClosed()) {
            if (chunk != null && chunkLeft == 0) {
                endChunk(chunk, out.tail);
            } else if (chunk != null) {
                if (direct && chunk.live()) {
                    return;
                }
                pack(chunk, out);
            } else if (!frames.isEmpty()) {
                copyFrame(frames.element(), out.tail);
            } else if (out.tail.remaining() >= Frame.DATA_FRAME_BYTES
                    && connection.handler().hasChunk()) {
                beginChunk(connection.handler().nextChunk(), out);
            } else {
                return;
            }
        }
    }

    private void copyFrame(ByteBuffer frame, ByteBuffer tail) {
        int bytes = Math.min(frame.remaining(), tail.remaining());
        tail.put(tail.position(), frame, frame.position(), bytes).position(tail.position() + bytes);
        queuedBytes -= bytes;
        if (!frame.position(frame.position() + bytes).hasRemaining()) {
            frames.remove();
        }
    }

    private void beginChunk(Chunk next, Buffers.Buffer out) {
        ByteBuffer tail = out.tail;
        chunk = next;
        chunkLeft = next.length();
        direct = next.runBytes >= Objects.requireNonNull(pipe).minRunBytes()
                && (connection.bulk() || chunkLeft >= MIN_DIRECT_CHUNK_BYTES);
        if (connection.bulk() && tail.remaining() >= 2 * Frame.ALIGN_BYTES) {
            // Short runs are copied a third slower to an odd address, be that in the pipe or in the buffer.
            Frame.pad(tail, direct ? pipeBytes + out.head().remaining() : tail.position());
        }
        Frame.data(tail, next.attemptId, next.offset(), next.length());
    }

    private void pack(Chunk current, Buffers.Buffer out) throws IOException {
        int at = out.tail.position();
        int bytes = Math.min(chunkLeft, out.tail.remaining());
        if (current.live()) {
            current.touch(platform.monitor(), () -> {
                current.cursor.copyTo(out.memory, at, bytes);
                return bytes;
            });
        } else {
            out.memory.asSlice(at, bytes).fill((byte) 0);
        }
        out.tail.position(at + bytes);
        chunkLeft -= bytes;
    }

    /** The confirm. It is decided after the last byte was copied out of the blocks. */
    private void endChunk(Chunk current, ByteBuffer tail) {
        chunk = null;
        boolean held = current.live();
        tail.put((byte) (held ? 1 : 0));
        if (held) {
            current.passed();
        }
    }

    private long write(Pipe to, Buffers.Buffer out) throws IOException {
        ByteBuffer head = out.head();
        int headBytes = head.remaining();
        Chunk current = chunk;
        long written;
        if (current != null && direct && chunkLeft > 0 && current.live()) {
            int left = chunkLeft;
            written = current.touch(platform.monitor(), () -> to.write(head, current.cursor, left));
            chunkLeft -= (int) Math.max(0, written - headBytes);
        } else {
            Movement write = () -> to.write(head, null, 0);
            written = write.runWithout(platform.monitor());
        }
        pipeBytes += written;
        blocked = written == 0 || head.hasRemaining();
        return written;
    }

    void free() {
        frames.clear();
        chunk = null;
        returnBuffer();
    }

    private void returnBuffer() {
        if (buffer != null) {
            platform.buffers().give(buffer);
            buffer = null;
        }
    }
}
