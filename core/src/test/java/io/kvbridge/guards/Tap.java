package io.kvbridge.guards;

import io.kvbridge.Bridge;
import io.kvbridge.internal.value.Address;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Passes one connection on to a test's own bridge, and keeps what crossed in each direction. */
final class Tap implements AutoCloseable {
    final ByteArrayOutputStream fromDialer = new ByteArrayOutputStream();
    final ByteArrayOutputStream fromListener = new ByteArrayOutputStream();

    private final ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());

    Tap(Bridge listener) throws IOException {
        Thread.startVirtualThread(() -> {
            try (Socket dialer = server.accept();
                    RawPeer onward = new RawPeer(listener)) {
                Thread.startVirtualThread(() -> pass(onward.socket, dialer, fromListener));
                pass(dialer, onward.socket, fromDialer);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    String address() {
        return new Address(server.getInetAddress().getHostAddress(), server.getLocalPort()).toString();
    }

    private static void pass(Socket from, Socket to, ByteArrayOutputStream kept) {
        byte[] buffer = new byte[4096];
        try {
            for (int read; (read = from.getInputStream().read(buffer)) >= 0; ) {
                kept.write(buffer, 0, read);
                to.getOutputStream().write(buffer, 0, read);
            }
        } catch (IOException closed) {
            // The other direction has ended, and closed both sockets.
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
