package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Everything between one holder and one owner: a control connection, the routes set up over it, and their attempts.
 * Ids are the link's own and it dies with either incarnation, so nothing from an earlier one can be mistaken for new.
 */
abstract class Link implements Connection.Handler {
    private static final Logger LOG = LoggerFactory.getLogger(Link.class);
    /** Silence is counted in beats and not in time, so that a pause of this process is not blamed on the peer. */
    private static final int BEATS_PER_TIMEOUT = 4;

    final Engine engine;
    final Map<Long, Attempt> attempts = new HashMap<>();
    final List<Route> routes = new ArrayList<>();
    /** The most bytes in one chunk: the smaller of the two sides' windows. */
    int windowBytes;

    private final Timers.Timer beat;
    private long bytesAtLastBeat;
    private int silentBeats;
    private boolean closed;

    Link(Engine engine) {
        this.engine = engine;
        windowBytes = engine.tuning.windowBytes;
        beat = engine.timers.timer(this::beat);
    }

    abstract Connection control();

    /** The other side, for messages. */
    abstract String peer();

    /** Whether anything waits for the peer. */
    abstract boolean busy();

    /** Handles a frame that only this role receives. */
    abstract void roleFrame(Connection from, FrameType type, Body body) throws ProtocolException;

    /** Ends this role's operations, because the link is gone. */
    abstract void lost(Result cause);

    /** A route has become ready, or has closed. */
    void routeChanged(Route route) {}

    final void send(Frame frame) {
        control().send(frame);
    }

    final @Nullable Route route(long id) {
        for (Route route : routes) {
            if (route.id == id && id != 0) {
                return route;
            }
        }
        return null;
    }

    @Override
    public final void frame(Connection from, FrameType type, Body body) throws ProtocolException {
        switch (type) {
            case PING -> from.send(Frame.about(FrameType.PONG, body.int64()));
            case PONG -> {}
            case GO, OFFER, TAKEN, CONFIRM, DONE, STOP, LET_GO -> attemptFrame(type, body.int64(), body);
            case ROUTE_ACCEPT, ROUTE_PROBE, ROUTE_READY, ROUTE_CLOSE, ROUTE_FORGET -> {
                Route route = route(body.int64());
                if (route != null) {
                    route.frame(type, body);
                }
            }
            default -> roleFrame(from, type, body);
        }
    }

    private void attemptFrame(FrameType type, long id, Body body) throws ProtocolException {
        Attempt attempt = attempts.get(id);
        if (attempt != null) {
            attempt.frame(type, body);
        } else if (type == FrameType.OFFER) {
            send(Frame.about(FrameType.LET_GO, id));
        }
    }

    static ProtocolException unexpected(FrameType type) {
        return new ProtocolException("a " + type + " frame came where none belongs");
    }

    /** Checks that the peer is there for as long as anything waits for it. An idle link sends nothing. */
    final void watch() {
        if (!beat.isSet() && !closed) {
            beat.set(engine.tuning.peerTimeoutNanos / BEATS_PER_TIMEOUT);
        }
    }

    private void beat() {
        silentBeats = control().bytesRead() == bytesAtLastBeat ? silentBeats + 1 : 0;
        bytesAtLastBeat = control().bytesRead();
        if (silentBeats >= BEATS_PER_TIMEOUT) {
            long millis = TimeUnit.NANOSECONDS.toMillis(engine.tuning.peerTimeoutNanos);
            closed(control(), Result.failure(Reason.PEER_LOST, "it has not answered for " + millis + " ms"));
        } else if (silentBeats > 0 || busy()) {
            send(Frame.about(FrameType.PING, 0));
            watch();
        }
    }

    /** Words the loss of the control connection for this role's outcomes. */
    Result describeLoss(Result cause) {
        return Result.failure(cause.reason(), "lost the link with " + peer() + ": " + cause.detail());
    }

    @Override
    public final void closed(Connection connection, Result cause) {
        close(describeLoss(cause));
    }

    final void close(Result cause) {
        if (closed) {
            return;
        }
        closed = true;
        LOG.debug("The link with {} is closed: {}", peer(), cause);
        beat.clear();
        lost(cause);
        List.copyOf(routes).forEach(route -> route.close(cause.detail(), false));
        control().closeAfterFlush(cause);
    }

    final boolean isClosed() {
        return closed;
    }
}
