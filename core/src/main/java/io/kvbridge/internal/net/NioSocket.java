package io.kvbridge.internal.net;

import io.kvbridge.internal.io.Buffers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Socket;
import io.kvbridge.internal.libc.SocketDescriptors;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Pipe;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One connection's socket, and what its loop is watching it for. It never blocks, so an interrupt cannot close
 * it.
 */
final class NioSocket implements Socket, Watched {

    // The loop's bookkeeping.
    @Nullable
    NioSocket nextPoked;

    boolean polled;

    private final NioPlatform platform;
    private final InetSocketAddress peer;
    private final Connection connection;
    private final AtomicBoolean poked = new AtomicBoolean();
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile IoLoop loop;
    private volatile @Nullable SocketChannel channel;

    // Only the thread that drives the loop uses these.
    private @Nullable SelectionKey key;
    private boolean movingToBulk;
    private Pipe.@Nullable Doorbell doorbell;
    private boolean wantsRead;
    private boolean blocked;
    private long lastMovedNanos;

    /** {@code accepted} is null if the socket is to be dialled. */
    NioSocket(NioPlatform platform, InetSocketAddress peer, Connection connection, @Nullable SocketChannel accepted) {
        this.platform = platform;
        this.peer = peer;
        this.connection = connection;
        channel = accepted;
        loop = platform.controlLoop();
    }

    /** The loop opens and registers the channel, so none is left open if the loop has stopped. */
    void start() {
        // It counts itself before it looks, so the loops either wait for it or have been seen to be ending.
        platform.openSockets.incrementAndGet();
        if (channel == null && loop.disconnecting()) {
            platform.openSockets.decrementAndGet();
            connection.close(Result.BRIDGE_CLOSED);
        } else if (connection.attach(this)) {
            poke();
        } else {
            platform.openSockets.decrementAndGet();
        }
    }

    InetSocketAddress peer() {
        return peer;
    }

    boolean servicePoke(IoLoop driver, long nowNanos) {
        nextPoked = null;
        poked.set(false);
        if (!driver.equals(loop)) {
            poke();
        }
        return service(driver, 0, nowNanos);
    }

    @Override
    public boolean service(IoLoop driver, int readyOps, long nowNanos) {
        if (!driver.equals(loop) || connection.isFreed()) {
            return false;
        }
        try {
            if (driver.disconnecting()) {
                connection.closeAfterFlush(Result.BRIDGE_CLOSED);
            }
            if (!connection.isClosed()) {
                connect(readyOps);
            }
            boolean moved = connection.service((readyOps & SelectionKey.OP_READ) != 0);
            lastMovedNanos = nowNanos;
            if (movingToBulk && !connection.isClosed()) {
                changeLoops();
            } else {
                watch();
            }
            return moved;
        } catch (Throwable e) {
            doorbell = null;
            connection.fail(e);
            poke();
            return false;
        }
    }

    private void connect(int readyOps) throws IOException {
        if (key == null) {
            SocketChannel opened = channel == null ? SocketChannel.open() : channel();
            channel = opened;
            opened.configureBlocking(false);
            opened.setOption(StandardSocketOptions.TCP_NODELAY, true);
            opened.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
            boolean connected = opened.isConnected() || opened.connect(peer);
            key = loop.register(opened, connected ? 0 : SelectionKey.OP_CONNECT, this);
            if (connected) {
                connection.connected();
            }
        } else if ((readyOps & SelectionKey.OP_CONNECT) != 0 && channel().finishConnect()) {
            connection.connected();
        }
    }

    private void watch() {
        doorbell = connection.doorbell();
        wantsRead = connection.wantsRead();
        blocked = connection.blocked();
        if (doorbell != null) {
            loop.poll(this);
        }
        if (key != null && key.isValid() && channel().isConnected()) {
            int write = (blocked && doorbell == null) || connection.lineBlocked() ? SelectionKey.OP_WRITE : 0;
            // A doorbell rings for room to write too, even while nothing may be read.
            int read = wantsRead || (blocked && doorbell != null) ? SelectionKey.OP_READ : 0;
            key.interestOps(read | write);
        }
        if (connection.hasWork()) {
            poke();
        }
    }

    /** Setting the loop hands the socket over, so nothing but the poke may follow that. */
    private void changeLoops() throws IOException {
        movingToBulk = false;
        IoLoop next = platform.bulkLoop();
        if (!next.equals(loop)) {
            Objects.requireNonNull(key).cancel();
            key = next.register(channel(), 0, this);
            loop = next;
        }
        poke();
    }

    /** Whether a pipe that bypasses the line can move bytes now. */
    boolean pipeReady() {
        Pipe.Doorbell bell = doorbell;
        try {
            return bell != null && ((wantsRead && bell.readable()) || (blocked && bell.writable()));
        } catch (Throwable e) {
            doorbell = null;
            connection.fail(e);
            return false;
        }
    }

    /** Stops the polling of a pipe that has been quiet since then, and leaves the peer to wake it. */
    boolean rest(long quietSinceNanos) {
        Pipe.Doorbell bell = doorbell;
        if (bell == null) {
            return true;
        }
        if (lastMovedNanos > quietSinceNanos) {
            return false;
        }
        try {
            bell.arm();
        } catch (Throwable e) {
            doorbell = null;
            connection.fail(e);
        }
        return !pipeReady();
    }

    @Override
    public void disconnect() {
        poke();
    }

    @Override
    public void poke() {
        if (!poked.get() && poked.compareAndSet(false, true)) {
            loop.poke(this);
        }
    }

    @Override
    public boolean servedByCaller() {
        return loop.drivenByCaller();
    }

    @Override
    public void moveToBulk() {
        movingToBulk = true;
    }

    @Override
    public Buffers buffers() {
        return loop.buffers;
    }

    @Override
    public String remote() {
        return new Address(peer.getAddress().getHostAddress(), peer.getPort()).toString();
    }

    private SocketChannel channel() {
        return Objects.requireNonNull(channel);
    }

    @Override
    public boolean loopback() {
        return peer.getAddress().isLoopbackAddress()
                || peer.getAddress().equals(channel().socket().getLocalAddress());
    }

    @Override
    public int descriptor() throws IOException {
        return SocketDescriptors.find((InetSocketAddress) channel().getLocalAddress(), (InetSocketAddress)
                channel().getRemoteAddress());
    }

    @Override
    public void sendBufferBytes(int bytes) throws IOException {
        channel().setOption(StandardSocketOptions.SO_SNDBUF, bytes);
    }

    @Override
    public int read(ByteBuffer to) throws IOException {
        return channel().read(to);
    }

    @Override
    public long read(ByteBuffer[] to) throws IOException {
        return channel().read(to);
    }

    @Override
    public long read(ByteBuffer[] to, int offset, int length) throws IOException {
        return channel().read(to, offset, length);
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
        return channel().write(from);
    }

    @Override
    public long write(ByteBuffer[] from) throws IOException {
        return channel().write(from);
    }

    @Override
    public long write(ByteBuffer[] from, int offset, int length) throws IOException {
        return channel().write(from, offset, length);
    }

    @Override
    public boolean isOpen() {
        return channel != null && channel().isOpen();
    }

    @Override
    public void close() throws IOException {
        if (!closed.getAndSet(true)) {
            platform.openSockets.decrementAndGet();
        }
        if (channel != null) {
            channel().close();
        }
    }
}
