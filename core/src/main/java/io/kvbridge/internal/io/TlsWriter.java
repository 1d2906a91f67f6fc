package io.kvbridge.internal.io;

import java.io.IOException;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a {@link TlsLine}. Bytes that it has taken are encrypted copies, so it never touches their
 * source again. Any thread may call.
 */
final class TlsWriter {
    private final Socket socket;
    private final SSLEngine engine;
    private Buffers.@Nullable Buffer records;
    private volatile boolean blocked;

    /**
     * Until the peer's first data has come, it may have closed after an alert, which says more than a failed write.
     */
    volatile boolean quietFailures = true;

    TlsWriter(Socket socket, SSLEngine engine) {
        this.socket = socket;
        this.engine = engine;
    }

    /** Whether records wait for room in the socket. */
    boolean blocked() {
        return blocked;
    }

    synchronized long write(ByteBuffer[] from, int offset, int length) throws IOException {
        flush();
        if (blocked) {
            return 0;
        }
        long wanted = TlsLine.remaining(from, offset, length);
        long taken = 0;
        // One record's room stays free for the engine's own messages.
        while (taken < wanted && records().tail.remaining() >= 2 * TlsLine.RECORD_BYTES) {
            taken += wrap(from, offset, length).bytesConsumed();
        }
        flush();
        return taken;
    }

    /** Sends what the engine itself has to say: its handshake, an alert, or a change of keys. */
    synchronized void writeOwnMessages() throws IOException {
        while (engine.getHandshakeStatus() == SSLEngineResult.HandshakeStatus.NEED_WRAP && !engine.isOutboundDone()) {
            records().compact();
            if (records().tail.remaining() < TlsLine.RECORD_BYTES) {
                throw new IOException("the peer does not read its TLS messages");
            }
            wrap(new ByteBuffer[] {ByteBuffer.allocate(0)}, 0, 1);
        }
        flush();
    }

    private SSLEngineResult wrap(ByteBuffer[] from, int offset, int length) throws IOException {
        ByteBuffer record = records().scratch(TlsLine.RECORD_BYTES);
        SSLEngineResult result = engine.wrap(from, offset, length, record);
        if (result.bytesProduced() == 0 && result.getStatus() != SSLEngineResult.Status.OK) {
            throw new IOException("TLS cannot send any more: " + result.getStatus());
        }
        records().tail.put(record.flip());
        return result;
    }

    private Buffers.Buffer records() {
        if (records == null) {
            records = socket.buffers().take();
        }
        return records;
    }

    /** Returns whether any byte went. */
    synchronized boolean flush() throws IOException {
        if (records == null) {
            return false;
        }
        int written = 0;
        try {
            written = records.isEmpty() ? 0 : socket.write(records.head());
        } catch (IOException e) {
            free();
            if (!quietFailures) {
                throw e;
            }
        }
        if (records == null || records.isEmpty()) {
            free();
        } else {
            blocked = true;
        }
        return written > 0;
    }

    synchronized void free() {
        blocked = false;
        if (records != null) {
            records.giveBack();
            records = null;
        }
    }
}
