package io.kvbridge.transport.local;

import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Line;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.Map;

/** The path {@code local/ring}: both ends copy through shared memory, which suits short runs and small copies. */
public final class RingProvider implements TransportProvider {
    static final int RANK = 80;

    /** For {@code ServiceLoader}. */
    public RingProvider() {}

    @Override
    public String path() {
        return "local/ring";
    }

    @Override
    public int rank(CopyTraits copy) {
        return RANK;
    }

    @Override
    public Transport start(Map<String, String> options) throws IOException {
        ProcessIdentity identity = SameHost.identity();
        SharedFile.checkCanCreate(RingPipe.fileBytes(false));
        return new PipeTransport() {
            @Override
            public Pipe open(Line line, boolean dialer, boolean bulk) {
                return new RingPipe(identity, line, dialer, bulk);
            }

            @Override
            public int bulkPipes(int wanted) {
                // A second ring helps only if a second I/O thread fills it. A bridge with one thread asks for two
                // pipes.
                return wanted <= 2 ? 1 : wanted;
            }

            @Override
            public boolean usesNetwork() {
                return false;
            }

            @Override
            public String description() {
                return "a ring in shared memory";
            }

            @Override
            public void close() {}
        };
    }
}
