package io.kvbridge.internal.io;

import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.wire.ChunkFormat;
import io.kvbridge.internal.wire.FieldWriter;
import io.kvbridge.spi.Pipe;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes one connection's frames and chunks, without the lock. Waiting frames go before the next chunk. Short runs are
 * packed into a buffer, and long ones go straight from the blocks to the pipe.
 *
 * <p>If a chunk's attempt ends, the rest of the chunk is sent as zeros and marked unconfirmed. So its blocks are not
 * touched again, and the stream stays whole for the other copies.
 */
final class Outbound {
    /** Only a peer that keeps asking and never reads the answers gets this far, and it loses its connection. */
    private static final int MAX_QUEUED_FRAMES = 8 * Limits.COPIES_PER_PEER;

    /** Below this, sharing a system call with other chunks saves more than the copy costs. */
    private static final int MIN_DIRECT_CHUNK_BYTES = 16 << 10;

    private final Connection connection;
    private final Outbox outbox;
    private @Nullable Pipe pipe;
    private @Nullable Pipe nextPipe;
    private long pipeBytes;
    private Buffers.@Nullable Buffer buffer;

    /** What is left of an encoded frame that did not fit the buffer. */
    private @Nullable ByteBuffer frame;

    private @Nullable Chunk nextChunk;
    private @Nullable Chunk chunk;
    private boolean chunkChecked;
    private int chunkLeft;
    private boolean direct;
    private Chunk.Move move = Chunk.Move.WRITE;

    // What other threads may know of the last step.
    private volatile boolean unfinished;
    private volatile boolean blocked;

    Outbound(Connection connection, Outbox outbox) {
        this.connection = connection;
        this.outbox = outbox;
    }

    void use(Pipe next) {
        pipe = next;
        nextPipe = null;
        pipeBytes = 0;
    }

    boolean hasFrames() {
        return !outbox.isEmpty() || frame != null || buffer != null;
    }

    /** Any thread may ask. */
    boolean pending() {
        Payload payload = connection.payload();
        return unfinished || !outbox.isEmpty() || (payload != null && payload.hasChunk());
    }

    /** Any thread may ask. */
    boolean blocked() {
        return blocked;
    }

    /** Fills the buffer and writes once; returns whether any byte went. */
    boolean step() throws IOException {
        if (!pending()) {
            return false;
        }
        if (outbox.count() > MAX_QUEUED_FRAMES) {
            throw new IOException("the peer does not read: " + outbox.count() + " frames wait for it");
        }
        Buffers.Buffer out = buffer == null ? connection.socket().buffers().take() : buffer;
        buffer = out;
        while (!connection.isClosed() && out.tail.hasRemaining() && fill(out)) {
            // Each round adds a frame, or some of a chunk.
        }
        boolean moved = !connection.isClosed() && write(out);
        if (out.isEmpty()) {
            giveBufferBack();
        }
        unfinished = buffer != null || frame != null || chunk != null || nextChunk != null || nextPipe != null;
        return moved;
    }

    /** Adds the next thing to the buffer; returns false if it is time to write. */
    private boolean fill(Buffers.Buffer out) throws IOException {
        if (chunk != null) {
            return chunkLeft == 0 ? endChunk(chunk, out.tail) : pack(chunk, out);
        }
        if (frame != null) {
            copyFrame(frame, out.tail);
            return true;
        }
        if (nextPipe != null) {
            if (!out.isEmpty()) {
                return false;
            }
            use(nextPipe);
        }
        Outbox.Entry entry = outbox.take();
        if (entry != null) {
            frame = entry.frame() == null ? null : FieldWriter.encode(entry.frame());
            nextPipe = entry.pipe();
            return true;
        }
        Payload payload = connection.payload();
        if (payload == null || out.tail.remaining() < ChunkFormat.HEAD_BYTES) {
            return false;
        }
        if (nextChunk == null) {
            // The outbox is checked once more before this chunk, since the frame that announces it may just have come.
            nextChunk = payload.nextChunk();
            return nextChunk != null;
        }
        beginChunk(nextChunk, payload.checksChunks(), out);
        return true;
    }

    private void copyFrame(ByteBuffer encoded, ByteBuffer tail) {
        int bytes = Math.min(encoded.remaining(), tail.remaining());
        tail.put(tail.position(), encoded, encoded.position(), bytes).position(tail.position() + bytes);
        if (!encoded.position(encoded.position() + bytes).hasRemaining()) {
            frame = null;
        }
    }

    private void beginChunk(Chunk next, boolean checked, Buffers.Buffer out) {
        ByteBuffer tail = out.tail;
        nextChunk = null;
        chunk = next;
        chunkChecked = checked;
        chunkLeft = next.length();
        direct = next.runBytes >= Objects.requireNonNull(pipe).minRunBytes()
                && (connection.bulk() || chunkLeft >= MIN_DIRECT_CHUNK_BYTES);
        move = direct && next.lendable() && next.runBytes >= pipe.minLentRunBytes()
                ? Chunk.Move.LEND
                : Chunk.Move.WRITE;
        if (move == Chunk.Move.LEND) {
            next.markLent();
        }
        if (connection.bulk() && tail.remaining() >= 2 * ChunkFormat.ALIGN_BYTES) {
            // Short runs are copied a third slower to an odd address, be that in the pipe or in the buffer.
            ChunkFormat.writePad(tail, direct ? pipeBytes + out.head().remaining() : tail.position());
        }
        ChunkFormat.writeHead(tail, checked, next.attempt, next.offset(), next.length());
    }

    private boolean pack(Chunk current, Buffers.Buffer out) {
        if (direct && current.live()) {
            return false;
        }
        int at = out.tail.position();
        int bytes = Math.min(chunkLeft, out.tail.remaining());
        if (!current.copy(out.memory, at, bytes, true)) {
            out.memory.asSlice(at, bytes).fill((byte) 0);
        }
        out.tail.position(at + bytes);
        chunkLeft -= bytes;
        return true;
    }

    /**
     * Confirms the chunk if its attempt is live after the last byte has left the blocks. The attempt hears of that
     * before the peer can, so the peer's answer never finds it unprepared.
     */
    private boolean endChunk(Chunk current, ByteBuffer tail) throws IOException {
        if (tail.remaining() < ChunkFormat.trailerBytes(chunkChecked)) {
            return false;
        }
        chunk = null;
        boolean held = current.live();
        if (held) {
            current.passed(true);
        }
        byte hold = !held ? ChunkFormat.NOT_HELD : current.lent() ? ChunkFormat.LENT : ChunkFormat.HELD;
        ChunkFormat.writeTrailer(tail, chunkChecked, current.attempt, current.offset() + current.length(), hold);
        return true;
    }

    private boolean write(Buffers.Buffer out) throws IOException {
        Pipe to = Objects.requireNonNull(pipe);
        ByteBuffer head = out.head();
        int headBytes = head.remaining();
        long written = chunk != null && direct && chunkLeft > 0 ? chunk.transfer(to, head, chunkLeft, move) : -1;
        if (written >= 0) {
            chunkLeft -= (int) Math.max(0, written - headBytes);
        } else if (headBytes > 0) {
            written = to.write(head, null, 0);
        }
        pipeBytes += Math.max(0, written);
        blocked = written == 0 || head.hasRemaining();
        return written > 0;
    }

    void free() {
        frame = null;
        chunk = null;
        nextChunk = null;
        giveBufferBack();
    }

    private void giveBufferBack() {
        if (buffer != null) {
            buffer.giveBack();
            buffer = null;
        }
    }
}
