package io.kvbridge.internal.io;

import io.kvbridge.internal.lock.Workers;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Handshake;
import io.kvbridge.spi.Line;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.util.HexFormat;
import java.util.Objects;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * TLS 1.3 over a socket, by the JDK's engine. Only the socket's loop reads. Bytes can wait here in either
 * direction, where the socket's readiness does not show them: see {@link #readable} and {@link #blocked}.
 *
 * <p>The JDK's ciphers are several times faster on arrays than on native memory, so each record passes through
 * one.
 */
final class TlsLine implements Line {
    /** Room for the largest record, and a little more that the JDK's engine asks for. */
    static final int RECORD_BYTES = 17 << 10;

    private static final int HEADER_BYTES = 5;

    /** The alert "protocol_version". It shows a peer without TLS what this side speaks. */
    private static final String ALERT_HEX = "15030300020246";

    private final Socket socket;
    private final TlsContext context;
    private final @Nullable String dialledHost;
    private final Workers workers;

    private volatile @Nullable SSLEngine engine;
    private volatile @Nullable TlsWriter writer;
    private volatile @Nullable Throwable workFailure;
    private volatile boolean working;
    private volatile boolean readable;
    private volatile boolean closed;

    private Buffers.@Nullable Buffer records;

    /** What was decrypted, but did not fit where the caller wanted it. */
    private Buffers.@Nullable Buffer surplus;

    private Certificate @Nullable [] ownChain;
    private boolean established;

    TlsLine(Socket socket, TlsContext context, @Nullable String dialledHost, Workers workers) {
        this.socket = socket;
        this.context = context;
        this.dialledHost = dialledHost;
        this.workers = workers;
    }

    /** Takes the handshake as far as it can go now, and returns whether it is over. */
    boolean handshake() throws IOException {
        try {
            while (!established && !working && stepHandshake()) {
                // Each round sends, receives or computes one part.
            }
            return established;
        } catch (SSLException | CertificateException e) {
            throw refuse(e);
        }
    }

    private boolean stepHandshake() throws IOException, CertificateException {
        if (workFailure != null) {
            throw new IOException("TLS could not start: " + Result.describe(workFailure), workFailure);
        }
        SSLEngine ready = engine;
        if (ready == null) {
            onWorker(() -> engine = context.newEngine(dialledHost));
            return false;
        }
        if (writer == null) {
            writer = new TlsWriter(socket, ready);
        }
        switch (ready.getHandshakeStatus()) {
            case NEED_TASK ->
                onWorker(() -> {
                    for (Runnable task; (task = ready.getDelegatedTask()) != null; ) {
                        task.run();
                        SSLSession session = ready.getHandshakeSession();
                        ownChain = session == null ? ownChain : session.getLocalCertificates();
                    }
                });
            case NEED_WRAP -> writer().writeOwnMessages();
            case NEED_UNWRAP, NEED_UNWRAP_AGAIN -> {
                if (!hasRecord() && receive() < 0) {
                    throw new EOFException("the peer closed the connection during the TLS handshake");
                }
                boolean whole = hasRecord();
                if (whole) {
                    decrypt(new ByteBuffer[] {surplus().tail}, 0, 1);
                }
                return whole;
            }
            case FINISHED, NOT_HANDSHAKING -> {
                ownChain = ready.getSession().getLocalCertificates();
                // The JDK skips the dates of a certificate that is its own CA, and those of a resumed session.
                TlsRefusal.requireInDate(ready.getSession().getPeerCertificates());
                established = true;
                afterReading();
            }
        }
        return true;
    }

    /** Reading files and signing take milliseconds, for which a loop must not keep its other sockets waiting. */
    private void onWorker(Connection.LoopWork work) {
        working = true;
        workers.setUp(
                () -> {
                    if (!closed) {
                        work.run();
                    }
                    return true;
                },
                _ -> worked(null),
                this::worked);
    }

    private void worked(@Nullable Throwable failure) {
        workFailure = failure;
        working = false;
        socket.poke();
    }

    private TlsRefusal refuse(Exception failure) {
        try {
            writer().writeOwnMessages();
        } catch (IOException alertIsLost) {
            // The peer then sees only that the connection has closed.
        }
        return TlsRefusal.of(failure, ownChain);
    }

    /** Whether the handshake waits for a worker, and so wants no bytes. */
    boolean working() {
        return working;
    }

    /** Whether a read would give bytes even if the socket has none. Any thread may ask. */
    boolean readable() {
        return readable;
    }

    /** Whether bytes that were written wait for room in the socket. Any thread may ask. */
    boolean blocked() {
        TlsWriter out = writer;
        return out != null && out.blocked();
    }

    /** Sends what is waiting; returns whether any byte went. */
    boolean flush() throws IOException {
        return blocked() && writer().flush();
    }

    @Override
    public long read(ByteBuffer[] to, int offset, int length) throws IOException {
        long room = remaining(to, offset, length);
        long read = takeSurplus(to, offset, length);
        try {
            if (read < room && !hasRecord() && receive() < 0 && read == 0) {
                return -1;
            }
            while (read < room && hasRecord()) {
                if (room - read >= nextRecordBytes()) {
                    read += decrypt(to, offset, length);
                } else {
                    decrypt(new ByteBuffer[] {surplus().tail}, 0, 1);
                    read += takeSurplus(to, offset, length);
                }
            }
        } catch (SSLException e) {
            // In TLS 1.3 the dialer's handshake is over before the listener has judged its certificate.
            throw writer().quietFailures ? refuse(e) : e;
        }
        if (read > 0 && writer().quietFailures) {
            writer().quietFailures = false;
        }
        afterReading();
        return read;
    }

    private int receive() throws IOException {
        if (records == null) {
            records = socket.buffers().take();
        }
        records.compact();
        int read = socket.read(records.tail);
        afterReading();
        return read;
    }

    /** An idle connection keeps no buffer. */
    private void afterReading() throws IOException {
        if (records != null && records.isEmpty()) {
            records.giveBack();
            records = null;
        }
        if (surplus != null && surplus.isEmpty()) {
            surplus.giveBack();
            surplus = null;
        }
        readable = established && (surplus != null || hasRecord());
    }

    private boolean hasRecord() throws IOException {
        return records != null
                && records.head().remaining() >= HEADER_BYTES
                && records.head().remaining() >= nextRecordBytes();
    }

    private int nextRecordBytes() throws IOException {
        ByteBuffer head = Objects.requireNonNull(records).head();
        if (!established && Handshake.startsAt(head, head.position())) {
            if (dialledHost == null) {
                socket.write(ByteBuffer.wrap(HexFormat.of().parseHex(ALERT_HEX)));
            }
            throw new TlsRefusal("this side uses TLS, but the peer does not; give both certificates, or neither");
        }
        int bytes = HEADER_BYTES + Short.toUnsignedInt(head.getShort(head.position() + 3));
        if (bytes > RECORD_BYTES) {
            throw new ProtocolException("the peer's bytes are not TLS records");
        }
        return bytes;
    }

    /** Decrypts the next record, for which there must be room. */
    private int decrypt(ByteBuffer[] to, int offset, int length) throws IOException {
        Buffers.Buffer in = Objects.requireNonNull(records);
        int bytes = nextRecordBytes();
        ByteBuffer head = in.head();
        ByteBuffer record =
                in.scratch(RECORD_BYTES).put(0, head, head.position(), bytes).limit(bytes);
        SSLEngineResult result = Objects.requireNonNull(engine).unwrap(record, to, offset, length);
        head.position(head.position() + result.bytesConsumed());
        if (result.getStatus() != SSLEngineResult.Status.OK) {
            throw new EOFException("the peer has ended TLS: " + result.getStatus());
        }
        if (result.getHandshakeStatus() == SSLEngineResult.HandshakeStatus.NEED_WRAP) {
            writer().writeOwnMessages();
        } else if (established && result.getHandshakeStatus() == SSLEngineResult.HandshakeStatus.NEED_TASK) {
            throw new ProtocolException("the peer has started a second TLS handshake");
        }
        return result.bytesProduced();
    }

    private Buffers.Buffer surplus() {
        if (surplus == null) {
            surplus = socket.buffers().take();
        }
        surplus.compact();
        return surplus;
    }

    private long takeSurplus(ByteBuffer[] to, int offset, int length) {
        long taken = 0;
        for (int i = offset; i < offset + length && surplus != null && !surplus.isEmpty(); i++) {
            ByteBuffer head = surplus.head();
            int bytes = Math.min(head.remaining(), to[i].remaining());
            to[i].put(head.limit(head.position() + bytes));
            taken += bytes;
        }
        return taken;
    }

    static long remaining(ByteBuffer[] buffers, int offset, int length) {
        long bytes = 0;
        for (int i = offset; i < offset + length; i++) {
            bytes += buffers[i].remaining();
        }
        return bytes;
    }

    private TlsWriter writer() {
        return Objects.requireNonNull(writer);
    }

    @Override
    public int read(ByteBuffer to) throws IOException {
        return (int) read(new ByteBuffer[] {to});
    }

    @Override
    public long read(ByteBuffer[] to) throws IOException {
        return read(to, 0, to.length);
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
        return (int) write(new ByteBuffer[] {from});
    }

    @Override
    public long write(ByteBuffer[] from) throws IOException {
        return write(from, 0, from.length);
    }

    @Override
    public long write(ByteBuffer[] from, int offset, int length) throws IOException {
        return writer().write(from, offset, length);
    }

    @Override
    public boolean loopback() {
        return socket.loopback();
    }

    @Override
    public void sendBufferBytes(int bytes) throws IOException {
        socket.sendBufferBytes(bytes);
    }

    @Override
    public boolean isOpen() {
        return !closed;
    }

    /** Gives its buffers back. The socket is the connection's to close. */
    @Override
    public void close() {
        closed = true;
        if (writer != null) {
            writer.free();
        }
        if (records != null) {
            records.giveBack();
            records = null;
        }
        if (surplus != null) {
            surplus.giveBack();
            surplus = null;
        }
    }
}
