package io.kvbridge.internal.route.pull;

import io.kvbridge.internal.io.FrameSink;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.lock.Workers;
import io.kvbridge.internal.memory.Region;
import io.kvbridge.internal.route.Attempt;
import io.kvbridge.internal.route.InstalledPath;
import io.kvbridge.internal.route.Link;
import io.kvbridge.internal.route.Route;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.RouteFrame;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A puller's route: one session, in which one end reads. Closing it is how a stalled reader is forced to stop.
 */
public final class PullRoute extends Route implements Region.KeyHolder {
    private static final Retries.Action<Puller.Session> DISCARD = session -> session.close(() -> {});

    @SuppressWarnings("ArrayRecordComponent") // only carries results off a worker
    record Opened(
            Puller.Session session, byte[] address, boolean stopsReaders, boolean readsHostMemory, long minRunBytes) {}

    final Puller puller;

    /** Whether this end is the destination. */
    final boolean reads;

    private final Probe probe;
    private final Workers workers;
    private @Nullable Opened opened;
    private volatile String brokenCause = "";

    /** Whether a worker is inside the session, which must not be closed under it. */
    private boolean connecting;

    private boolean connected;

    public PullRoute(Link link, InstalledPath path, Puller puller, boolean holderReads) {
        super(link, path);
        this.puller = puller;
        reads = holderReads == link.isHolder();
        workers = link.services.platform().workers();
        probe = new Probe(this);
    }

    /** The session, and all that steps need to know of the transport. */
    Opened opened() {
        return Objects.requireNonNull(opened);
    }

    Puller.Session session() {
        return opened().session;
    }

    /** Whether closing the route stops the peer's reads. */
    boolean stopsReaders() {
        return opened().stopsReaders;
    }

    @Override
    public void dial() {
        workers.setUp(() -> openSession(null), this::onOpened, this::close);
    }

    @Override
    protected void answer(byte[] peerAddress) {
        workers.setUp(() -> openSession(peerAddress), this::onOpened, this::close);
    }

    private Opened openSession(byte @Nullable [] peerAddress) throws IOException {
        Runnable closeBroken = () -> close(brokenCause, false);
        Puller.Session session = puller.open(reads, cause -> {
            brokenCause = cause;
            link.monitor.run(closeBroken);
        });
        try {
            byte[] own = session.address();
            if (peerAddress != null) {
                session.connect(peerAddress);
            }
            return new Opened(session, own, session.stopsReaders(), puller.readsHostMemory(), puller.minRunBytes());
        } catch (Throwable e) {
            Retries.insist(session, DISCARD);
            throw e;
        }
    }

    private void onOpened(Opened result) {
        opened = result;
        if (isClosed()) {
            closeSession();
        } else {
            probe.prepare();
        }
    }

    /** This end's probe cell is ready, so the other end may hear of the route. */
    void probePrepared() {
        if (link.isHolder()) {
            announce(reads, opened().address);
            probe.enlist();
        } else {
            probe.enlist();
            link.send(new RouteFrame.Accept(id(), opened().address));
            onConnected();
        }
    }

    @Override
    protected void setUpFrame(RouteFrame frame) throws ProtocolException {
        switch (frame) {
            case RouteFrame.Accept accept -> connect(accept.address());
            case RouteFrame.Expect expect -> probe.expect(expect.value());
            case RouteFrame.Ready _ -> {
                if (connected && !reads) {
                    ready();
                }
            }
            case RouteFrame.Forget forget -> {
                if (isReady()) {
                    Puller.Session session = session();
                    link.monitor.inOrder(() -> session.forget(forget.key()));
                }
            }
            default -> throw frame.type().unexpected();
        }
    }

    private void connect(byte[] peerAddress) {
        if (connecting || connected || !link.isHolder()) {
            return;
        }
        connecting = true;
        Puller.Session session = session();
        workers.setUp(
                () -> {
                    session.connect(peerAddress);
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
        link.send(new RouteFrame.Ready(id()));
        ready();
    }

    @Override
    public void forget(byte[] key) {
        if (isReady()) {
            link.send(new RouteFrame.Forget(id(), key));
        }
    }

    @Override
    public boolean carries(boolean asSource) {
        return asSource != reads;
    }

    @Override
    public boolean keepsOrder(long bytes) {
        return true;
    }

    @Override
    public boolean stagesGpuMemory() {
        return false;
    }

    @Override
    public FrameSink frames() {
        return link.control;
    }

    @Override
    protected Attempt newAttempt(Attempt.Spec spec) {
        return spec.sends() ? new PullSender(this, spec) : new PullReceiver(this, spec);
    }

    @Override
    protected void free(Result cause) {
        probe.abandon();
        if (opened != null && !connecting) {
            closeSession();
        }
    }

    private void closeSession() {
        Puller.Session session = session();
        Runnable step = this::readersStopped;
        Runnable report = () -> link.monitor.run(step);
        link.monitor.inOrder(() -> session.close(report));
    }
}
