package io.kvbridge.internal.engine;

import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A puller's route: one session, in which one end reads. Closing it is how a stalled reader is forced to stop. */
final class PullRoute extends Route {
    @SuppressWarnings("ArrayRecordComponent") // only carries two results off a worker
    private record Opened(Puller.Session session, byte[] address) {}

    final Puller puller;
    /** Whether this end is the destination. */
    final boolean reads;

    private final Probe probe;
    private Puller.@Nullable Session session;
    private byte[] address = {};
    /** Whether a worker is inside the session, which must not be closed under it. */
    private boolean connecting;

    private boolean connected;

    PullRoute(Link link, InstalledPath path, Puller puller, boolean holderReads) {
        super(link, path);
        this.puller = puller;
        reads = holderReads == link instanceof DialedLink;
        probe = new Probe(this);
    }

    Puller.Session session() {
        return Objects.requireNonNull(session);
    }

    @Override
    void dial() {
        open(null);
    }

    @Override
    void accept(long announcedId, byte[] peerAddress) {
        id = announcedId;
        open(peerAddress);
    }

    private void open(byte @Nullable [] peerAddress) {
        engine.background(() -> openSession(peerAddress), this::opened, this::close);
    }

    private Opened openSession(byte @Nullable [] peerAddress) throws IOException {
        Puller.Session opened = puller.open(reads, cause -> engine.monitor.run(() -> close(cause, false)));
        try {
            byte[] own = opened.address();
            if (peerAddress != null) {
                opened.connect(peerAddress);
            }
            return new Opened(opened, own);
        } catch (IOException | RuntimeException e) {
            opened.close(() -> {});
            throw e;
        }
    }

    private void opened(Opened opened) {
        session = opened.session;
        address = opened.address;
        if (isClosed()) {
            closeSession();
        } else {
            probe.prepare();
        }
    }

    /** This end's probe cell is ready, so the other end may hear of the route. */
    void probePrepared() {
        if (link instanceof DialedLink) {
            announce(reads, address);
            probe.enlist();
        } else {
            probe.enlist();
            link.send(Frame.about(FrameType.ROUTE_ACCEPT, id).bytes(address));
            onConnected();
        }
    }

    @Override
    void setUpFrame(FrameType type, Body body) throws ProtocolException {
        switch (type) {
            case ROUTE_ACCEPT -> connect(body.bytes());
            case ROUTE_PROBE -> probe.expect(body.int64());
            case ROUTE_READY -> {
                if (connected && !reads) {
                    ready();
                }
            }
            case ROUTE_FORGET -> {
                if (isReady()) {
                    session().forget(body.bytes());
                }
            }
            default -> throw Link.unexpected(type);
        }
    }

    private void connect(byte[] peerAddress) {
        if (connecting || connected || !(link instanceof DialedLink)) {
            return;
        }
        connecting = true;
        Puller.Session own = session();
        engine.background(
                () -> {
                    own.connect(peerAddress);
                    return true;
                },
                _ -> connectEnded(this::onConnected),
                failure -> connectEnded(() -> close(failure)));
    }

    private void connectEnded(Runnable next) {
        connecting = false;
        if (isClosed()) {
            closeSession();
        } else {
            next.run();
        }
    }

    private void onConnected() {
        connected = true;
        probe.start();
    }

    /** The destination has found the source's value. */
    void probeSucceeded() {
        link.send(Frame.about(FrameType.ROUTE_READY, id));
        ready();
    }

    void forget(byte[] key) {
        if (isReady()) {
            link.send(Frame.about(FrameType.ROUTE_FORGET, id).bytes(key));
        }
    }

    @Override
    boolean carries(boolean asSource) {
        return asSource != reads;
    }

    @Override
    boolean keepsOrder(long bytes) {
        return true;
    }

    @Override
    Connection frames() {
        return link.control();
    }

    @Override
    Attempt newAttempt(Attempt.Task task) {
        return task.sends() ? new PullSender(this, task) : new PullReceiver(this, task);
    }

    @Override
    void release(Result cause) {
        probe.abandon();
        if (session != null && !connecting) {
            closeSession();
        }
    }

    private void closeSession() {
        session().close(() -> engine.monitor.run(this::readersStopped));
    }

    private void readersStopped() {
        for (Attempt attempt : List.copyOf(attempts)) {
            if (attempt instanceof PullSender sender) {
                sender.readerStopped();
            }
        }
    }
}
