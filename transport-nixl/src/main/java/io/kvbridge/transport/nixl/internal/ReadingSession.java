package io.kvbridge.transport.nixl.internal;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The destination's end of a session. */
final class ReadingSession implements Puller.Session {
    private final NixlPuller puller;
    private @Nullable PeerConnection connection;
    private boolean closed;
    private byte[] lastEncodedKey = new byte[0];
    private @Nullable NixlKey lastKey;

    ReadingSession(NixlPuller puller) {
        this.puller = puller;
    }

    /**
     * The source needs nothing of the reading agent, which may be replaced at any time: only which process it is in.
     */
    @Override
    public byte[] address() {
        return puller.self().encode();
    }

    @Override
    public void connect(byte[] peerAddress) throws IOException {
        Metadata metadata = Metadata.parse(peerAddress);
        PeerConnection opened;
        synchronized (this) {
            if (closed) {
                throw new IOException("the NIXL session is closed");
            }
            opened = puller.connection(metadata);
            connection = opened;
        }
        opened.connect();
    }

    @Override
    public Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration destination, Completion completion) {
        try {
            PeerConnection open = connected();
            NixlKey key = decode(peerKey);
            ReadPlan plan = puller.plan(
                    new ReadPlan.Source(
                            runs.from().runs(),
                            runs.from().position(),
                            key.regions().location(),
                            key),
                    new ReadPlan.Destination(runs.to().runs(), runs.to().position(), (NixlRegistration) destination),
                    runs.remaining());
            NixlRead read = new NixlRead(open, plan, completion);
            Runnable cancel = open.canceller(read, false);
            open.start(read);
            return cancel;
        } catch (IOException | OutOfMemoryError e) {
            completion.failed(Shortage.describe(e));
            completion.stopped();
            return Task.NOTHING;
        }
    }

    @Override
    public synchronized void forget(byte[] peerKey) {
        try {
            if (connection != null) {
                connection.forget(decode(peerKey));
            }
        } catch (IOException e) {
            // A key that cannot be decoded was never loaded.
        }
    }

    @Override
    public boolean stopsReaders() {
        return false;
    }

    @Override
    public synchronized void close(Runnable readersStopped) {
        closed = true;
        if (connection != null) {
            connection.close();
        }
    }

    private synchronized PeerConnection connected() {
        return Objects.requireNonNull(connection, "the NIXL session is not connected");
    }

    /** Most pulls carry the key of the one before. */
    private synchronized NixlKey decode(byte[] encoded) throws IOException {
        if (lastKey == null || !Arrays.equals(encoded, lastEncodedKey)) {
            lastKey = NixlKey.decode(encoded);
            lastEncodedKey = encoded;
        }
        return lastKey;
    }
}
