package io.kvbridge.internal.net;

import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.lock.Log;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Retries;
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

    private final Runnable closeAccepted = this::closeAccepted;
    private volatile @Nullable SelectionKey key;
    private volatile boolean paused;
    private @Nullable Throwable failure;

    private @Nullable SocketChannel accepted;

    /** {@code newConnection} is called without the lock. */
    Listener(NioPlatform platform, ServerSocketChannel server, Supplier<Connection> newConnection) {
        this.platform = platform;
        this.server = server;
        this.newConnection = newConnection;
        Monitor monitor = platform.monitor();
        Timers.Timer resume = monitor.timers().timer(() -> setPaused(false));
        pause = () -> {
            monitor.log(Level.WARN, "Cannot accept a connection: {}", Result.describe(Objects.requireNonNull(failure)));
            setPaused(true);
            resume.set(PAUSE_NANOS);
        };
    }

    void watch(IoLoop loop) throws IOException {
        key = loop.register(server.configureBlocking(false), SelectionKey.OP_ACCEPT, this);
    }

    private void setPaused(boolean value) {
        paused = value;
        platform.monitor().afterwards(this::updateInterest);
    }

    /** It goes by the newest state, since a call that had to be tried again may come after a later one. */
    private synchronized void updateInterest() {
        SelectionKey watched = key;
        if (watched != null && watched.isValid()) {
            watched.interestOps(paused ? 0 : SelectionKey.OP_ACCEPT);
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
        accepted = server.accept();
        SocketChannel channel = accepted;
        if (channel == null) {
            return false;
        }
        try {
            new NioSocket(platform, (InetSocketAddress) channel.getRemoteAddress(), newConnection.get(), channel)
                    .start();
            return true;
        } catch (Throwable e) {
            Retries.insist(closeAccepted);
            throw e;
        }
    }

    private void closeAccepted() {
        try {
            Objects.requireNonNull(accepted).close();
        } catch (IOException e) {
            // The descriptor is released whatever close reports.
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
