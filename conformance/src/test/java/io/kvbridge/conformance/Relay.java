package io.kvbridge.conformance;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/** Forwards loopback connections to a port. It can stop forwarding one and leave it open, as a lost NAT entry would. */
final class Relay implements AutoCloseable {
    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    private final ServerSocket server = new ServerSocket(0, 0, LOOPBACK);
    private final List<Connection> connections = new CopyOnWriteArrayList<>();

    Relay() throws IOException {}

    String address() {
        return "127.0.0.1:" + server.getLocalPort();
    }

    /** The connections so far, in the order in which they were dialled. */
    List<Connection> connections() {
        return List.copyOf(connections);
    }

    static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 0, InetAddress.ofLiteral("127.0.0.1"))) {
            return socket.getLocalPort();
        }
    }

    void forwardTo(int port) {
        Thread.ofVirtual().start(() -> {
            try {
                while (true) {
                    Connection connection = new Connection(server.accept(), new Socket(LOOPBACK, port));
                    connections.add(connection);
                    Thread.ofVirtual().start(() -> connection.forward(connection.dialer, connection.listener));
                    Thread.ofVirtual().start(() -> connection.forward(connection.listener, connection.dialer));
                }
            } catch (IOException _) {
                // The relay, or the bridge behind it, has closed.
            }
        });
    }

    @Override
    public void close() throws IOException {
        server.close();
        for (Connection connection : connections) {
            connection.resume();
            connection.dialer.close();
            connection.listener.close();
        }
    }

    static final class Connection {
        private final Socket dialer;
        private final Socket listener;
        private volatile CompletableFuture<Boolean> flowing = CompletableFuture.completedFuture(true);
        private volatile boolean heldBytesBack;
        private final List<ByteArrayOutputStream> firstBytes = new CopyOnWriteArrayList<>();

        private Connection(Socket dialer, Socket listener) throws IOException {
            this.dialer = dialer;
            this.listener = listener;
            dialer.setTcpNoDelay(true);
            listener.setTcpNoDelay(true);
        }

        void stall() {
            flowing = new CompletableFuture<>();
        }

        void resume() {
            flowing.complete(true);
        }

        boolean heldBytesBack() {
            return heldBytesBack;
        }

        /** Whether the text was in the first megabyte, either way. */
        boolean carried(String text) {
            return firstBytes.stream()
                    .anyMatch(seen -> seen.toString(StandardCharsets.ISO_8859_1).contains(text));
        }

        private void forward(Socket from, Socket to) {
            var seen = new ByteArrayOutputStream();
            firstBytes.add(seen);
            byte[] bytes = new byte[32 << 10];
            try (from;
                    to) {
                for (int count = 0; count >= 0; ) {
                    seen.write(bytes, 0, seen.size() < 1 << 20 ? count : 0);
                    to.getOutputStream().write(bytes, 0, count);
                    count = from.getInputStream().read(bytes);
                    if (!flowing.isDone()) {
                        heldBytesBack = true;
                        flowing.join();
                    }
                }
            } catch (IOException _) {
                // One end has closed, and now both have.
            }
        }
    }
}
