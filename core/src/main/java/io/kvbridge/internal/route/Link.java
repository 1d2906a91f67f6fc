package io.kvbridge.internal.route;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.FrameSink;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.internal.wire.Capability;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.internal.wire.LinkFrame;
import io.kvbridge.internal.wire.RouteFrame;
import io.kvbridge.spi.Transport;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * Everything between one holder and one owner: a control channel, the routes set up over it, and their
 * attempts. Ids are the link's own, and the link ends if either bridge does. So no old frame can be mistaken for
 * a new one.
 */
public abstract class Link {
    /** Silence is counted in beats and not in time, so that a pause of this process is not blamed on the peer. */
    public static final int BEATS_PER_TIMEOUT = 4;

    public final LinkServices services;
    public final Monitor monitor;
    public final Tuning tuning;
    public final ControlChannel control;
    final Map<Long, Attempt> attempts = new HashMap<>();
    final List<Route> routes = new ArrayList<>();
    private final Timers.Timer beat;
    private volatile int windowBytes;
    private volatile long capabilities;
    private long lastId;
    private long bytesAtLastBeat;
    private int silentBeats;
    private boolean closed;
    private boolean gaveUpARead;
    private boolean peerHasRead;

    protected Link(LinkServices services) {
        this.services = services;
        monitor = services.platform().monitor();
        tuning = services.tuning();
        windowBytes = tuning.windowBytes;
        beat = monitor.timers().timer(this::beat);
        control = new ControlChannel(this);
    }

    /** The host that this side dialled; null on the owner's side. */
    protected abstract @Nullable String ownerHost();

    /** Whether this side dialled. */
    public final boolean isHolder() {
        return ownerHost() != null;
    }

    /** For the holder: another connection to the owner, yet to be dialled. */
    public final Connection newConnection(Connection.Handler handler) {
        return services.newConnection(ownerHost(), handler);
    }

    /** What another connection shows in order to name this link. */
    public abstract long token();

    /** The other side, for messages. */
    public abstract String peer();

    /** Whether anything waits for the peer. */
    protected abstract boolean busy();

    /** Handles a frame that only this role receives. */
    protected abstract void roleFrame(FrameSink from, Frame frame) throws ProtocolException;

    /** Ends this role's operations, because the link is gone. */
    protected abstract void lost(Result cause);

    /** The link has closed, and its routes too. It is called again each time that one of its attempts is over. */
    protected abstract void afterClosing();

    /** A route has become ready, or has closed. */
    protected void routeChanged(Route route) {}

    /** A connection that was congested no longer is. */
    public void hasRoom() {}

    /** How many addresses the holder knows the owner by. */
    public int addressCount() {
        return 1;
    }

    /** Dials those of the owner's addresses that are due another try. */
    protected void redial() {}

    /** A control connection to another of the owner's addresses works. */
    protected void addressReached(Connection connection) {
        List.copyOf(routes).forEach(route -> route.addressReached(connection));
    }

    /** A control connection is gone, and the link goes on with the others. */
    protected void addressLost(Connection connection, Result cause) {
        List.copyOf(routes).forEach(route -> route.addressLost(connection, cause));
        hasRoom();
        watch();
    }

    /** Takes what the peer said of itself as the link opened. */
    protected final void agree(int peerWindowBytes, long peerCapabilities) {
        windowBytes = Math.min(windowBytes, peerWindowBytes);
        capabilities = peerCapabilities;
    }

    /** The most bytes in one chunk: the smaller of the two sides' windows. Any thread may ask. */
    public final int windowBytes() {
        return windowBytes;
    }

    /** Any thread may ask. */
    public final boolean peerHas(Capability capability) {
        return capability.isIn(capabilities);
    }

    /**
     * For the holder. Ids rise, and the frames that introduce them go in that order, so the owner can tell a repeat.
     */
    public final long nextId() {
        return ++lastId;
    }

    public final void send(Frame frame) {
        control.send(frame);
    }

    public final Route newRoute(InstalledPath path, Transport transport, boolean holderReads) {
        Route route = services.routes().create(this, path, transport, holderReads);
        routes.add(route);
        route.startSetUpTimer();
        return route;
    }

    public final @Nullable Route route(long id) {
        for (Route route : routes) {
            if (route.id() == id && id != 0) {
                return route;
            }
        }
        return null;
    }

    protected final int routeCount() {
        return routes.size();
    }

    public final int attemptCount() {
        return attempts.size();
    }

    protected final boolean hasAttempt(long id) {
        return attempts.containsKey(id);
    }

    final void remove(Attempt attempt) {
        if (attempts.remove(attempt.id, attempt) && closed) {
            monitor.run(this::afterClosing);
        }
    }

    public final void frame(FrameSink from, Frame frame) throws ProtocolException {
        if (frame instanceof AttemptFrame about) {
            attemptFrame(about);
        } else if (frame instanceof RouteFrame about && frame.type() != FrameType.ROUTE_OPEN) {
            Route route = route(about.route());
            if (route != null) {
                route.frame(about);
            }
        } else if (frame instanceof LinkFrame.Ping ping) {
            from.send(new LinkFrame.Pong(ping.value()));
        } else if (frame.type() != FrameType.PONG) {
            roleFrame(from, frame);
        }
    }

    private void attemptFrame(AttemptFrame frame) throws ProtocolException {
        Attempt attempt = attempts.get(frame.attempt());
        if (attempt != null) {
            attempt.frame(frame);
        } else if (frame.type() == FrameType.OFFER) {
            send(new AttemptFrame.LetGo(frame.attempt()));
        }
    }

    /** Checks that the peer is there for as long as anything waits for it. An idle link sends nothing. */
    public final void watch() {
        control.watch();
        if (!beat.isSet() && !closed) {
            beat.set(tuning.peerTimeoutNanos / BEATS_PER_TIMEOUT);
        }
    }

    private void beat() {
        long bytesRead = control.bytesRead();
        silentBeats = bytesRead == bytesAtLastBeat ? silentBeats + 1 : 0;
        bytesAtLastBeat = bytesRead;
        if (silentBeats >= BEATS_PER_TIMEOUT) {
            long millis = TimeUnit.NANOSECONDS.toMillis(tuning.peerTimeoutNanos);
            close(describeLoss(Result.failure(Reason.PEER_LOST, "it has not answered for " + millis + " ms")));
        } else if (silentBeats > 0 || beatRoutes() || busy()) {
            send(new LinkFrame.Ping(0));
            watch();
        }
    }

    /** A route is blamed for its silence only while the control connection shows that the peer is alive. */
    private boolean beatRoutes() {
        boolean awaitsAnswer = false;
        for (Route route : List.copyOf(routes)) {
            awaitsAnswer |= route.beat();
        }
        return awaitsAnswer;
    }

    /** Words the loss of the control connection for this role's outcomes. */
    protected Result describeLoss(Result cause) {
        return Result.failure(cause.reason(), "lost the link with " + peer() + ": " + cause.detail());
    }

    public final void close(Result cause) {
        if (closed) {
            return;
        }
        closed = true;
        monitor.log(Level.DEBUG, "The link with {} is closed: {}", peer(), cause);
        beat.clear();
        lost(cause);
        List.copyOf(routes).forEach(route -> route.close(cause.detail(), false));
        control.close(cause);
        afterClosing();
    }

    public final boolean isClosed() {
        return closed;
    }

    /** Notes a read through a puller that failed. The frame that says it has stopped may be lost with the link. */
    public final void noteReadGivenUp() {
        gaveUpARead = true;
    }

    public final boolean gaveUpARead() {
        return gaveUpARead;
    }

    /** Notes a copy in which the peer reads this side's memory. */
    public final void notePeerReads() {
        peerHasRead = true;
    }

    public final boolean peerHasRead() {
        return peerHasRead;
    }

    /** Whether the link has closed, and nothing on this side can still be reading the peer's memory. */
    public final boolean readsHaveStopped() {
        return closed && attempts.values().stream().noneMatch(Attempt::readsPeer);
    }

    /** The peer has said, after the link closed, that all its reads have stopped. */
    public final void peerReadsHaveStopped() {
        List.copyOf(attempts.values()).forEach(Attempt::readerStopped);
    }
}
