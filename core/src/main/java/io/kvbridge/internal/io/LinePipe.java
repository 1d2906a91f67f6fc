package io.kvbridge.internal.io;

import io.kvbridge.spi.Line;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.RunCursor;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A bare line as a pipe, for the handshake and for control frames. It carries no runs. */
final class LinePipe implements Pipe {
    private final Line line;

    LinePipe(Line line) {
        this.line = line;
    }

    @Override
    public long minRunBytes() {
        return Long.MAX_VALUE;
    }

    @Override
    public long write(ByteBuffer head, @Nullable RunCursor payload, long bytes) throws IOException {
        return line.write(head);
    }

    @Override
    public long read(@Nullable RunCursor payload, long bytes, ByteBuffer rest) throws IOException {
        int read = line.read(rest);
        if (read < 0) {
            throw new EOFException("the peer closed the connection");
        }
        return read;
    }
}
