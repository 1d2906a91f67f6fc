package io.kvbridge.internal.io;

import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.RunCursor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** A stretch of one attempt's bytes on its way through a pipe, at either end. One thread uses it at a time. */
public final class Chunk {
    /** Decides whether an attempt's memory may be touched. Any thread may call, without the lock. */
    public interface Guard {
        /** Returns true if the memory may be touched until {@link #unpin}. The attempt cannot settle meanwhile. */
        boolean pin();

        void unpin();

        /** Whether the attempt still holds its memory. Once false, it stays false. */
        boolean live();

        /** Touching the memory threw, so the attempt must fail. */
        void faulted(Throwable cause);
    }

    /** Hears how a chunk ended, without the lock. */
    public interface Listener {
        /** The chunk has passed whole. {@code confirmed} says that the source held its bytes throughout, or that they were {@linkplain #lent lent}. */
        void passed(Chunk chunk, boolean confirmed);
    }

    enum Move {
        READ,
        WRITE,
        LEND
    }

    final long attempt;
    final long runBytes;
    private final Guard guard;
    private final Listener listener;
    private final RunCursor cursor;
    private final long endPosition;
    private final long offset;
    private final int length;
    private boolean lendable;
    private boolean lent;

    /**
     * The bytes from {@code offset} of the attempt on, which lie at the cursor in runs of about {@code runBytes}.
     */
    public Chunk(
            Guard guard, Listener listener, long attempt, long offset, int length, RunCursor cursor, long runBytes) {
        this.guard = guard;
        this.listener = listener;
        this.attempt = attempt;
        this.offset = offset;
        this.length = length;
        this.cursor = cursor;
        this.runBytes = runBytes;
        endPosition = cursor.position() + length;
    }

    public long offset() {
        return offset;
    }

    public int length() {
        return length;
    }

    /** Says that both ends can confirm it later, so that a pipe need not copy it. */
    public void allowLending() {
        lendable = true;
    }

    boolean lendable() {
        return lendable;
    }

    void markLent() {
        lent = true;
    }

    /** Whether its bytes were read from the source's memory at some unknown time after it was sent. */
    public boolean lent() {
        return lent;
    }

    boolean live() {
        return guard.live();
    }

    /**
     * Copies the next bytes to or from a buffer. If the memory may not be touched, or is gone, it returns false.
     */
    boolean copy(MemorySegment buffer, int at, int bytes, boolean toBuffer) {
        if (!guard.pin()) {
            return false;
        }
        try {
            if (toBuffer) {
                cursor.copyTo(buffer, at, bytes);
            } else {
                cursor.copyFrom(buffer, at, bytes);
            }
            return true;
        } catch (RuntimeException | InternalError e) {
            guard.faulted(e);
            return false;
        } finally {
            guard.unpin();
        }
    }

    /**
     * Has a pipe write or lend {@code other} and then the next bytes, or read the next bytes and then into {@code other}.
     *
     * @return what the pipe returns, or -1 if the memory may not be touched
     */
    long transfer(Pipe pipe, ByteBuffer other, int bytes, Move move) throws IOException {
        if (!guard.pin()) {
            return -1;
        }
        try {
            if (move == Move.READ) {
                return pipe.read(cursor, bytes, other);
            }
            return move == Move.LEND ? pipe.lend(other, cursor, bytes) : pipe.write(other, cursor, bytes);
        } catch (RuntimeException | InternalError e) {
            guard.faulted(e);
            // Nobody knows how far the stream got, so the connection must go too.
            throw new IOException("a copy's memory could not be touched", e);
        } finally {
            guard.unpin();
        }
    }

    /** Reports that all its bytes have passed. Call it only while the chunk is {@link #live}. */
    void passed(boolean confirmed) throws IOException {
        if (cursor.position() != endPosition) {
            throw new IOException("a pipe moved other bytes of a chunk than it reported");
        }
        listener.passed(this, confirmed);
    }
}
