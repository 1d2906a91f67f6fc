package io.kvbridge.guards;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.kvbridge.Bridge;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.wire.FieldWriter;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.internal.wire.Handshake;
import io.kvbridge.internal.wire.LinkFrame;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.ArrayDeque;

/** A connection to a test's own bridge, on which the test chooses every byte. */
final class RawPeer implements AutoCloseable {
    final Socket socket;

    private final DataInputStream in;

    RawPeer(Bridge bridge) throws IOException {
        socket = new Socket(
                InetAddress.getLoopbackAddress(),
                Address.parse(bridge.address().orElseThrow()).port());
        socket.setSoTimeout(60_000);
        in = new DataInputStream(socket.getInputStream());
    }

    RawPeer prove(String secret) throws IOException {
        ArrayDeque<ByteBuffer> toSend = new ArrayDeque<>();
        Handshake handshake = new Handshake(new Handshake.Key(secret), true, new SecureRandom(), toSend::add);
        while (!handshake.done()) {
            while (!toSend.isEmpty()) {
                send(toSend.remove().array());
            }
            handshake.expected().put(read(handshake.expected().remaining()));
            assertNull(handshake.advance());
        }
        return this;
    }

    /** Becomes a link's control connection, with the capabilities of 0.1.0, and returns the link's token. */
    long link() throws IOException {
        send(new LinkFrame.Hello(1 << 20, 0));
        return ((LinkFrame.Welcome) expect(FrameType.WELCOME)).token();
    }

    void send(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    void send(Frame frame) throws IOException {
        ByteBuffer finished = FieldWriter.encode(frame);
        byte[] bytes = new byte[finished.remaining()];
        finished.get(bytes);
        send(bytes);
    }

    byte[] read(int count) throws IOException {
        byte[] bytes = new byte[count];
        in.readFully(bytes);
        return bytes;
    }

    /** The next frame that is not a heartbeat. */
    Frame expect(FrameType type) throws IOException {
        return type.read(expectBody(type));
    }

    ByteBuffer expectBody(FrameType type) throws IOException {
        int length = in.readInt();
        FrameType came = FrameType.of(in.readByte());
        ByteBuffer body = ByteBuffer.wrap(read(length));
        if (came == FrameType.PING) {
            return expectBody(type);
        }
        assertEquals(type, came);
        return body;
    }

    /** Waits for the bridge to hang up, and returns how many bytes it sent before that. */
    int awaitHangUp() throws IOException {
        int bytes = 0;
        try {
            while (in.read() >= 0) {
                bytes++;
            }
            return bytes;
        } catch (SocketException reset) {
            return bytes;
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
