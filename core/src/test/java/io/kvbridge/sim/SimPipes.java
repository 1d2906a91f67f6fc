package io.kvbridge.sim;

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

/** The path {@code pipe}, which gathers from blocks to a simulated socket and scatters back. */
final class SimPipes implements TransportProvider {
    private final Node node;

    SimPipes(Node node) {
        this.node = node;
    }

    @Override
    public String path() {
        return "pipe";
    }

    @Override
    public int rank(CopyTraits copy) {
        node.world.shortages.maybeThrow(5, "ranking a path");
        return 10;
    }

    @Override
    public Transport start(Map<String, String> options) {
        node.world.shortages.maybeThrow(30, "starting a transport");
        Runnable closed = node.opened("a pipe transport");
        return new PipeTransport() {
            @Override
            public Pipe open(Line line, boolean dialer, boolean bulk) {
                node.world.shortages.maybeThrow(20, "opening a pipe");
                return new End((SimSocket) line);
            }

            @Override
            public String description() {
                return "simulated sockets";
            }

            @Override
            public void close() {
                closed.run();
            }
        };
    }

    private final class End implements Pipe {
        private final SimSocket socket;
        private final Runnable closed = node.opened("a pipe");

        End(SimSocket socket) {
            this.socket = socket;
        }

        @Override
        public long minRunBytes() {
            return node.world.conditions.pipeMinRunBytes;
        }

        @Override
        public long write(ByteBuffer head, RunCursor payload, long bytes) throws IOException {
            return socket.send(head, payload, bytes);
        }

        @Override
        public long read(RunCursor payload, long bytes, ByteBuffer rest) throws IOException {
            int read = socket.receive(payload, bytes, rest);
            if (read < 0) {
                throw new EOFException("the peer closed the connection");
            }
            return read;
        }

        @Override
        public void close() {
            closed.run();
        }
    }
}
