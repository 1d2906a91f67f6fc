package io.kvbridge.spi;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One end of an ordered, two-way byte stream. No call blocks, and a pipe touches the memory that it is given only
 * during the call: that is its proof. One thread reads and one writes at a time.
 */
public interface Pipe extends AutoCloseable {
    /** What the other end needs for {@link #meet}. The dialer greets first; the listener meets, then greets. */
    default byte[] greeting() throws IOException {
        return new byte[0];
    }

    /** Takes the other end's greeting. It throws {@code UnavailableException} if these two can never use the path. */
    default void meet(byte[] greeting) throws IOException {}

    /** Runs shorter than this are packed into a buffer, and not handed to the pipe one by one. */
    long minRunBytes();

    /**
     * Writes as much as fits of {@code head} and then of up to {@code bytes} of {@code payload}, and advances both.
     *
     * @return the bytes written in all
     */
    long write(ByteBuffer head, @Nullable RunCursor payload, long bytes) throws IOException;

    /** Runs at least this long are worth a {@link #lend}. */
    default long minLentRunBytes() {
        return Long.MAX_VALUE;
    }

    /**
     * As {@link #write}, but the payload's memory may be read at any time until the other end has the bytes. The core
     * then treats the copy as a puller's read, and confirms it only afterwards.
     */
    default long lend(ByteBuffer head, RunCursor payload, long bytes) throws IOException {
        return write(head, payload, bytes);
    }

    /** Reads what has arrived into up to {@code bytes} of {@code payload} and then into {@code rest}, and advances both.
     *
     * @return the bytes read in all
     * @throws java.io.EOFException once the other end has closed
     */
    long read(@Nullable RunCursor payload, long bytes, ByteBuffer rest) throws IOException;

    /** Present if the bytes bypass the line, whose readiness then says nothing about them. */
    default @Nullable Doorbell doorbell() {
        return null;
    }

    /** Frees what the pipe owns. No other call is running. */
    @Override
    default void close() {}

    /** Lets a busy thread poll a pipe with no system call, and a sleeping one be woken through the line. */
    interface Doorbell {
        boolean readable();

        boolean writable();

        /** Asks the other end to make the line readable at its next read or write. Poll once more afterwards. */
        void arm();

        /** Empties the line after it became readable, and throws {@code EOFException} if the other end has closed. */
        void answer() throws IOException;
    }
}
