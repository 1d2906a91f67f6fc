package io.kvbridge.internal.net;

import io.kvbridge.Reason;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Socket;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Pipe;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** One connection's socket, and what its loop is watching it for. It never blocks, so an interrupt cannot close it. */
final class NioSocket implements Socket {
    private final NioPlatform platform;
    private final SocketChannel channel;
    private final InetSocketAddress peer;
    private final Connection connection;
    private IoLoop loop;
    private @Nullable SelectionKey key;
    private boolean poked;

    // Between steps, the driver of the loop polls with these and no lock.
    private Pipe.@Nullable Doorbell doorbell;
    private boolean wantsRead;
    private boolean blocked;
    private long lastMovedNanos;

    NioSocket(NioPlatform platform, SocketChannel channel, InetSocketAddress peer, Connection connection) {
        this.platform = platform;
        this.channel = channel;
        this.peer = peer;
        this.connection = connection;
        loop = platform.controlLoop();
    }

    void dial() {
        start(true);
    }

    void accepted() {
        start(false);
    }

    private void start(boolean dial) {
        connection.attach(this);
        try {
            channel.configureBlocking(false);
            channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
            channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
            boolean connected = !dial || channel.connect(peer);
            key = loop.register(channel, connected ? 0 : SelectionKey.OP_CONNECT, this);
            if (connected) {
                connection.connected();
            }
        } catch (IOException | RuntimeException e) {
            connection.close(Result.failure(Reason.UNREACHABLE, Result.describe(e)));
        }
    }

    InetSocketAddress peer() {
        return peer;
    }

    Connection connection() {
        return connection;
    }

    /** Takes one step under the lock, and returns whether any byte moved. */
    boolean service(IoLoop driver, int readyOps, long nowNanos) {
        if (!driver.equals(loop) || connection.isFreed()) {
            return false;
        }
        if (readyOps == 0) {
            poked = false;
        }
        if ((readyOps & SelectionKey.OP_CONNECT) != 0) {
            finishConnect();
        }
        boolean moved = connection.service((readyOps & SelectionKey.OP_READ) != 0);
        if (driver.equals(loop)) {
            lastMovedNanos = nowNanos;
            watch();
        }
        return moved;
    }

    private void finishConnect() {
        try {
            if (channel.finishConnect()) {
                connection.connected();
            }
        } catch (IOException e) {
            connection.close(Result.failure(Reason.UNREACHABLE, Result.describe(e)));
        }
    }

    private void watch() {
        doorbell = connection.doorbell();
        wantsRead = connection.wantsRead();
        blocked = connection.blocked();
        if (doorbell != null) {
            loop.poll(this);
        }
        if (key != null && key.isValid() && channel.isConnected()) {
            int write = blocked && doorbell == null ? SelectionKey.OP_WRITE : 0;
            // A doorbell rings for room to write too, even while nothing may be read.
            int read = wantsRead || (blocked && doorbell != null) ? SelectionKey.OP_READ : 0;
            key.interestOps(read | write);
        }
        if (connection.hasWork()) {
            poke();
        }
    }

    /** Whether a pipe that bypasses the line can move bytes now. */
    boolean pipeReady() {
        Pipe.Doorbell bell = doorbell;
        return bell != null && ((wantsRead && bell.readable()) || (blocked && bell.writable()));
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
        bell.arm();
        return !pipeReady();
    }

    @Override
    public void poke() {
        if (!poked) {
            poked = true;
            loop.poke(this);
        }
    }

    @Override
    public void moveToBulk() {
        IoLoop next = platform.bulkLoop();
        if (next.equals(loop) || key == null) {
            return;
        }
        key.cancel();
        loop = next;
        poked = false;
        try {
            key = next.register(channel, 0, this);
        } catch (IOException e) {
            connection.close(Result.failure(Reason.PEER_LOST, Result.describe(e)));
        }
    }

    @Override
    public String remote() {
        return new Address(peer.getAddress().getHostAddress(), peer.getPort()).toString();
    }

    @Override
    public boolean loopback() {
        return peer.getAddress().isLoopbackAddress()
                || peer.getAddress().equals(channel.socket().getLocalAddress());
    }

    @Override
    public void sendBufferBytes(int bytes) throws IOException {
        channel.setOption(StandardSocketOptions.SO_SNDBUF, bytes);
    }

    @Override
    public int read(ByteBuffer to) throws IOException {
        return channel.read(to);
    }

    @Override
    public long read(ByteBuffer[] to) throws IOException {
        return channel.read(to);
    }

    @Override
    public long read(ByteBuffer[] to, int offset, int length) throws IOException {
        return channel.read(to, offset, length);
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
        return channel.write(from);
    }

    @Override
    public long write(ByteBuffer[] from) throws IOException {
        return channel.write(from);
    }

    @Override
    public long write(ByteBuffer[] from, int offset, int length) throws IOException {
        return channel.write(from, offset, length);
    }

    @Override
    public boolean isOpen() {
        return channel.isOpen();
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
