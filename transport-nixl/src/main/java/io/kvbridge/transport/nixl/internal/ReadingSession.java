package io.kvbridge.transport.nixl.internal;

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
    private @Nullable Link link;
    private boolean closed;
    private byte[] lastEncodedKey = new byte[0];
    private @Nullable Key lastKey;

    ReadingSession(NixlPuller puller) {
        this.puller = puller;
    }

    /** The source needs nothing of the reading agent, which may be replaced at any time: only which process it is in. */
    @Override
    public byte[] address() {
        return puller.self().encode();
    }

    @Override
    public void connect(byte[] peerAddress) throws IOException {
        Metadata metadata = Metadata.parse(peerAddress);
        Link opened;
        synchronized (this) {
            if (closed) {
                throw new IOException("the NIXL session is closed");
            }
            opened = puller.link(metadata);
            link = opened;
        }
        opened.connect();
    }

    @Override
    public Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration destination, Completion completion) {
        Link open = connected();
        Key key;
        try {
            key = decode(peerKey);
        } catch (IOException e) {
            completion.failed(String.valueOf(e.getMessage()));
            completion.stopped();
            return () -> {};
        }
        Route route = puller.route(
                new Route.Source(
                        runs.from().runs(),
                        runs.from().position(),
                        key.regions().place(),
                        key),
                new Route.Destination(runs.to().runs(), runs.to().position(), (NixlRegistration) destination),
                runs.remaining());
        Pull pull = new Pull(open, route, completion);
        open.start(pull);
        return () -> open.cancel(pull, false);
    }

    @Override
    public synchronized void forget(byte[] peerKey) {
        try {
            if (link != null) {
                link.forget(decode(peerKey));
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
        if (link != null) {
            link.close();
        }
    }

    private synchronized Link connected() {
        return Objects.requireNonNull(link, "the NIXL session is not connected");
    }

    /** Most pulls carry the key of the one before. */
    private synchronized Key decode(byte[] encoded) throws IOException {
        if (lastKey == null || !Arrays.equals(encoded, lastEncodedKey)) {
            lastKey = Key.decode(encoded);
            lastEncodedKey = encoded;
        }
        return lastKey;
    }
}
