package io.kvbridge.transport.tcp;

import io.kvbridge.spi.Line;
import io.kvbridge.spi.PageLender;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.RunCursor;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Gathers from blocks to a socket and scatters back, with one system call for many runs. */
final class TcpPipe implements Pipe {
    /** Below this, the kernel's and the JDK's cost for each run outweighs packing's extra copy. */
    private static final long MIN_RUN_BYTES = 8 << 10;

    /** Below this, pinning a run's pages costs as much as copying them. */
    private static final long MIN_LENT_RUN_BYTES = 8 << 10;

    private final Line line;
    private final @Nullable PageLender lender;
    private final RunBuffers sending = new RunBuffers();
    private final RunBuffers receiving = new RunBuffers();

    TcpPipe(Line line, @Nullable PageLender lender) {
        this.lender = lender;
        this.line = line;
    }

    @Override
    public long minRunBytes() {
        return MIN_RUN_BYTES;
    }

    @Override
    public long write(ByteBuffer head, @Nullable RunCursor payload, long bytes) throws IOException {
        if (payload == null) {
            return line.write(head);
        }
        long start = payload.position();
        int headBytes = head.remaining();
        sending.begin();
        sending.add(head);
        sending.addRuns(payload, bytes);
        long written = line.write(sending.array(), 0, sending.count());
        payload.seek(start + Math.max(0, written - headBytes));
        return written;
    }

    @Override
    public long read(@Nullable RunCursor payload, long bytes, ByteBuffer rest) throws IOException {
        if (payload == null) {
            return unlessClosed(line.read(rest));
        }
        long start = payload.position();
        receiving.begin();
        if (receiving.addRuns(payload, bytes) == bytes) {
            receiving.add(rest);
        }
        long read = unlessClosed(line.read(receiving.array(), 0, receiving.count()));
        payload.seek(start + Math.min(read, bytes));
        return read;
    }

    @Override
    public long minLentRunBytes() {
        return lender == null ? Long.MAX_VALUE : MIN_LENT_RUN_BYTES;
    }

    @Override
    public long lend(ByteBuffer head, RunCursor payload, long bytes) throws IOException {
        long headBytes = head.hasRemaining() ? line.write(head) : 0;
        return head.hasRemaining()
                ? headBytes
                : headBytes + Objects.requireNonNull(lender).send(payload, bytes);
    }

    @Override
    public void close() {
        if (lender != null) {
            lender.close();
        }
    }

    private static long unlessClosed(long read) throws EOFException {
        if (read < 0) {
            throw new EOFException("the peer closed the connection");
        }
        return read;
    }
}
