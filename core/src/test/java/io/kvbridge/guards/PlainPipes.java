package io.kvbridge.guards;

import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Line;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** The least that a path can be, so that the core is tested on real sockets with no transport module. */
public final class PlainPipes implements TransportProvider {
    /** For {@code ServiceLoader}. */
    public PlainPipes() {}

    @Override
    public String path() {
        return "plain";
    }

    @Override
    public int rank(CopyTraits copy) {
        return 10;
    }

    @Override
    public Transport start(Map<String, String> options) {
        return new Started(null);
    }

    /** If it has a counter, it breaks whenever it is given payload to write, and counts that. */
    record Started(AtomicInteger breaks) implements PipeTransport {
        @Override
        public Pipe open(Line line, boolean dialer, boolean bulk) {
            return new Pipe() {
                @Override
                public long minRunBytes() {
                    return breaks == null ? Long.MAX_VALUE : 1;
                }

                @Override
                public long write(ByteBuffer head, RunCursor payload, long bytes) throws IOException {
                    if (payload != null) {
                        throw new IOException("break " + breaks.incrementAndGet());
                    }
                    return line.write(head);
                }

                @Override
                public long read(RunCursor payload, long bytes, ByteBuffer rest) throws IOException {
                    int read = line.read(rest);
                    if (read < 0) {
                        throw new EOFException();
                    }
                    return read;
                }
            };
        }

        @Override
        public String description() {
            return "bare sockets";
        }

        @Override
        public void close() {}
    }
}
