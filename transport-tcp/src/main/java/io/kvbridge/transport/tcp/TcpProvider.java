package io.kvbridge.transport.tcp;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Line;
import io.kvbridge.spi.PageLender;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.Map;
import java.util.Set;

/** The path {@code tcp}, which works everywhere and so ranks last. */
public final class TcpProvider implements TransportProvider {
    private static final int RANK = 10;
    private static final String ZERO_COPY = "tcp.zero-copy";

    /** Loopback has no delay to fill, and bytes in a larger buffer have left the CPU's cache when they are read. */
    private static final int LOOPBACK_SEND_BYTES = 256 << 10;

    /** For lent pages, this measured a quarter faster than the kernel's own choice, and faster than half or twice it. */
    private static final int LOOPBACK_LENT_BYTES = 512 << 10;

    /** For {@code ServiceLoader}. */
    public TcpProvider() {}

    @Override
    public String path() {
        return "tcp";
    }

    @Override
    public Set<String> optionNames() {
        return Set.of(ZERO_COPY);
    }

    @Override
    public int rank(CopyTraits copy) {
        return RANK;
    }

    @Override
    public Transport start(Map<String, String> options) throws UnavailableException {
        String text = options.getOrDefault(ZERO_COPY, "false");
        if (!text.matches("(?i)true|false")) {
            throw new UnavailableException("the option " + ZERO_COPY + " must be true or false, but is '" + text + "'");
        }
        boolean zeroCopy = Boolean.parseBoolean(text);
        if (zeroCopy && !PageLender.available()) {
            throw new UnavailableException("the option " + ZERO_COPY
                    + " needs Linux, and the JVM flag --enable-native-access for the module io.kvbridge");
        }
        return new TcpTransport(zeroCopy);
    }

    private record TcpTransport(boolean zeroCopy) implements PipeTransport {
        @Override
        public Pipe open(Line line, boolean dialer, boolean bulk) throws IOException {
            int descriptor = zeroCopy && bulk ? line.descriptor() : -1;
            if (bulk && line.loopback()) {
                line.sendBufferBytes(descriptor < 0 ? LOOPBACK_SEND_BYTES : LOOPBACK_LENT_BYTES);
            }
            return new TcpPipe(line, descriptor < 0 ? null : new PageLender(descriptor));
        }

        @Override
        public String description() {
            return "non-blocking sockets, " + (zeroCopy ? "which are lent the pages of long runs" : "in pure Java");
        }

        @Override
        public void close() {}
    }
}
