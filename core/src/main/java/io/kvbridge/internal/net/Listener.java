package io.kvbridge.internal.net;

import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.lock.Log;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.value.Result;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** Accepts connections on the bridge's one port. */
final class Listener implements Watched {
    private static final long PAUSE_NANOS = 200_000_000;
    private static final int ACCEPTS_PER_TURN = 64;

    private final NioPlatform platform;
    private final ServerSocketChannel server;
    private final Supplier<Connection> newConnection;
    private final Runnable pause;

    private volatile @Nullable SelectionKey key;
    private @Nullable Throwable failure;

    /** {@code newConnection} is called without the lock. */
    Listener(NioPlatform platform, ServerSocketChannel server, Supplier<Connection> newConnection) {
        this.platform = platform;
        this.server = server;
        this.newConnection = newConnection;
        Monitor monitor = platform.monitor();
        Timers.Timer resume = monitor.timers().timer(() -> monitor.afterwards(() -> watchFor(SelectionKey.OP_ACCEPT)));
        pause = () -> {
            monitor.log(Level.WARN, "Cannot accept a connection: {}", Result.describe(Objects.requireNonNull(failure)));
            monitor.afterwards(() -> watchFor(0));
            resume.set(PAUSE_NANOS);
        };
    }

    void watch(IoLoop loop) throws IOException {
        key = loop.register(server.configureBlocking(false), SelectionKey.OP_ACCEPT, this);
    }

    private void watchFor(int interest) {
        SelectionKey watched = key;
        if (watched != null && watched.isValid()) {
            watched.interestOps(interest);
            watched.selector().wakeup();
        }
    }

    @Override
    public boolean service(IoLoop driver, int readyOps, long nowNanos) {
        try {
            for (int i = 0; i < ACCEPTS_PER_TURN && acceptOne(); i++) {
                // The bound leaves the other sockets their turn.
            }
        } catch (Throwable e) {
            // Out of descriptors, as a rule. The socket stays readable, so without a pause this would spin.
            failure = e;
            platform.monitor().run(pause);
        }
        return false;
    }

    private boolean acceptOne() throws IOException {
        SocketChannel channel = server.accept();
        if (channel == null) {
            return false;
        }
        try {
            new NioSocket(platform, (InetSocketAddress) channel.getRemoteAddress(), newConnection.get(), channel)
                    .start();
            return true;
        } catch (Throwable e) {
            channel.close();
            throw e;
        }
    }

    @Override
    public void disconnect() {
        try {
            server.close();
        } catch (IOException e) {
            Log.failure("Closing the listener failed", e);
        }
    }
}
