package io.kvbridge.transport.tcp;

import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Line;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.Map;

/** The path {@code tcp}, which works everywhere and so ranks last. */
public final class TcpProvider implements TransportProvider {
    private static final int RANK = 10;

    /** Loopback has no delay to fill, and bytes in a larger buffer have left the CPU's cache when they are read. */
    private static final int LOOPBACK_SEND_BYTES = 256 << 10;

    /** For {@code ServiceLoader}. */
    public TcpProvider() {}

    @Override
    public String path() {
        return "tcp";
    }

    @Override
    public int rank(CopyTraits copy) {
        return RANK;
    }

    @Override
    public Transport start(Map<String, String> options) {
        return new TcpTransport();
    }

    private static final class TcpTransport implements PipeTransport {
        @Override
        public Pipe open(Line line, boolean dialer, boolean bulk) throws IOException {
            if (bulk && line.loopback()) {
                line.sendBufferBytes(LOOPBACK_SEND_BYTES);
            }
            return new TcpPipe(line);
        }

        @Override
        public String description() {
            return "non-blocking sockets, in pure Java";
        }

        @Override
        public void close() {}
    }
}
