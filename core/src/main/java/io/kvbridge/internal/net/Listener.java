package io.kvbridge.internal.net;

import io.kvbridge.internal.io.Connection;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Accepts connections on the bridge's one port. */
final class Listener {
    private static final Logger LOG = LoggerFactory.getLogger(Listener.class);
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
    private static final int ACCEPTS_PER_TURN = 64;

    private final NioPlatform platform;
    private final ServerSocketChannel server;
    private final Supplier<Connection> reception;

    Listener(NioPlatform platform, ServerSocketChannel server, Supplier<Connection> reception) {
        this.platform = platform;
        this.server = server;
        this.reception = reception;
    }

    void watch(IoLoop loop) throws IOException {
        loop.register(server.configureBlocking(false), SelectionKey.OP_ACCEPT, this);
    }

    void accept(SelectionKey key) {
        try {
            for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
                SocketChannel channel = server.accept();
                if (channel == null) {
                    return;
                }
                new NioSocket(platform, channel, (InetSocketAddress) channel.getRemoteAddress(), reception.get())
                        .accepted();
            }
        } catch (IOException e) {
            // Out of descriptors, as a rule. The socket stays readable, so without a pause this would spin.
            LOG.warn("Cannot accept a connection: {}", e.getMessage());
            key.interestOps(0);
            platform.monitor()
                    .timers()
                    .timer(() -> key.interestOps(SelectionKey.OP_ACCEPT))
                    .set(PAUSE_NANOS);
        }
    }
}
