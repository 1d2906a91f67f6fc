package io.kvbridge.spi;

import io.kvbridge.internal.libc.Libc;
import io.kvbridge.internal.libc.SystemCalls;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/**
 * Sends memory on a socket without copying it: {@code vmsplice} lends its pages to a kernel pipe, and {@code
 * splice} moves them on. The kernel goes on reading those pages after the call, until the peer has the bytes.
 * One thread uses it at a time.
 */
public final class PageLender implements AutoCloseable {
    private static final int PIPE_BYTES = 1 << 20;
    private static final int MAX_RUNS = 256;
    private static final int O_NONBLOCK_CLOEXEC = 0x80800;
    private static final int F_SETPIPE_SZ = 1031;
    private static final int SPLICE_F_NONBLOCK = 2;

    private final int socket;

    /** An array of {@code struct iovec}, which is freed with this object. */
    private final MemorySegment vectors = Arena.ofAuto().allocate(ValueLayout.JAVA_LONG, 2L * MAX_RUNS);

    private int pipeOut = -1;
    private int pipeIn = -1;

    // The bytes in the pipe are those that follow this position of this cursor.
    private @Nullable RunCursor piped;
    private long pipedFrom;
    private int pipedBytes;

    /** The caller keeps the socket open while it calls {@link #send}. */
    public PageLender(int socket) {
        this.socket = socket;
    }

    public static boolean available() {
        return Libc.canMap();
    }

    /**
     * Sends as much as fits of the next bytes, and advances the cursor by what it returns. What is left in the pipe
     * goes out only if the next call continues from there.
     */
    public long send(RunCursor runs, long bytes) throws IOException {
        if (pipedBytes > 0 && !(runs.equals(piped) && runs.position() == pipedFrom)) {
            close();
        }
        if (pipedBytes == 0) {
            fillPipe(runs, Math.min(bytes, PIPE_BYTES));
        }
        int sent = SystemCalls.call("splice", pipeOut, 0, socket, 0, Math.min(pipedBytes, bytes), SPLICE_F_NONBLOCK);
        sent = sent == -SystemCalls.EAGAIN ? 0 : SystemCalls.checked("splice", sent);
        runs.advance(sent);
        pipedBytes -= sent;
        pipedFrom = runs.position();
        piped = pipedBytes == 0 ? null : runs;
        return sent;
    }

    private void fillPipe(RunCursor runs, long bytes) throws IOException {
        if (pipeOut < 0) {
            openPipe();
        }
        long start = runs.position();
        int count = 0;
        for (long left = bytes, length; left > 0 && count < MAX_RUNS; left -= length, count++) {
            length = runs.contiguous(left);
            vectors.setAtIndex(ValueLayout.JAVA_LONG, 2L * count, runs.address());
            vectors.setAtIndex(ValueLayout.JAVA_LONG, 2L * count + 1, length);
            runs.advance(length);
        }
        runs.seek(start);
        pipedBytes = SystemCalls.checked(
                "vmsplice", SystemCalls.call("vmsplice", pipeIn, vectors.address(), count, SPLICE_F_NONBLOCK));
    }

    private void openPipe() throws IOException {
        SystemCalls.checked("making a pipe", SystemCalls.call("pipe2", vectors.address(), O_NONBLOCK_CLOEXEC));
        pipeOut = vectors.getAtIndex(ValueLayout.JAVA_INT, 0);
        pipeIn = vectors.getAtIndex(ValueLayout.JAVA_INT, 1);
        // A user past fs.pipe-user-pages-soft is refused, and the small pipe serves.
        SystemCalls.call("fcntl", pipeIn, F_SETPIPE_SZ, PIPE_BYTES);
    }

    /** Drops the pages that are in the pipe. It may be used again. */
    @Override
    public void close() {
        piped = null;
        pipedBytes = 0;
        if (pipeIn >= 0) {
            SystemCalls.call("close", pipeIn);
            pipeIn = -1;
        }
        if (pipeOut >= 0) {
            SystemCalls.call("close", pipeOut);
            pipeOut = -1;
        }
    }
}
