package io.kvbridge.internal.io;

import io.kvbridge.fencing.Fate;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.RunCursor;
import java.io.IOException;

/** A stretch of one attempt's bytes on its way through a pipe, at either end. */
public final class Chunk {
    /** The attempt's side of its chunks. */
    public interface Owner {
        /** The chunk has passed whole, and the source held its bytes throughout. */
        void passed(Chunk chunk);

        /** The chunk has arrived whole, but its source had let go. */
        default void unconfirmed(Chunk chunk) {}

        /** The memory could not be touched. */
        void faulted(String cause);
    }

    private final Fate<?> attempt;
    private final Owner owner;
    final long attemptId;
    final RunCursor cursor;
    final long runBytes;
    private final long offset;
    private final int length;

    /** The bytes from {@code offset} of the attempt on, which lie at the cursor in runs of about {@code runBytes}. */
    public Chunk(
            Fate<?> attempt, Owner owner, long attemptId, long offset, int length, RunCursor cursor, long runBytes) {
        this.attempt = attempt;
        this.owner = owner;
        this.attemptId = attemptId;
        this.offset = offset;
        this.length = length;
        this.cursor = cursor;
        this.runBytes = runBytes;
    }

    public long offset() {
        return offset;
    }

    public int length() {
        return length;
    }

    /** Whether its memory may still be touched. Once false, it stays false. */
    boolean live() {
        return attempt.isOpen();
    }

    void passed() {
        owner.passed(this);
    }

    void unconfirmed() {
        owner.unconfirmed(this);
    }

    /** Touches a live chunk's memory without the lock. The attempt cannot settle meanwhile: that is a pipe's proof. */
    long touch(Monitor monitor, Movement movement) throws IOException {
        attempt.owe();
        try {
            return movement.runWithout(monitor);
        } catch (RuntimeException | InternalError e) {
            owner.faulted(Result.describe(e));
            throw new IOException("a copy's memory could not be touched", e);
        } finally {
            attempt.prove();
        }
    }
}
