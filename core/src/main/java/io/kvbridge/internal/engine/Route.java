package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.UnavailableException;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Transport;
import java.net.ProtocolException;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One path, set up and probed between the two ends of a link. It is never mended: a broken route closes on both sides,
 * its attempts fail, and the holder sets up a fresh one.
 *
 * <pre>
 * SETTING_UP --probe--> READY --> CLOSED
 * </pre>
 */
abstract class Route {
    private static final Logger LOG = LoggerFactory.getLogger(Route.class);

    private enum State {
        SETTING_UP,
        READY,
        CLOSED
    }

    final Link link;
    final Engine engine;
    final InstalledPath path;
    final Set<Attempt> attempts = new LinkedHashSet<>();
    /** 0 until the holder has announced it. */
    long id;

    private final Timers.Timer setUpDeadline;
    private State state = State.SETTING_UP;
    private boolean wasReady;
    private String closeCause = "";
    private boolean closedForGood;
    private long lastAttemptId;

    Route(Link link, InstalledPath path) {
        this.link = link;
        this.path = path;
        engine = link.engine;
        setUpDeadline = engine.timers.timer(this::setUpTimedOut);
    }

    static Route create(Link link, InstalledPath path, Transport transport, boolean holderReads) {
        Route route = switch (transport) {
            case PipeTransport pipes -> new PipeRoute(link, path, pipes);
            case Puller puller -> new PullRoute(link, path, puller, holderReads);
        };
        link.routes.add(route);
        route.setUpDeadline.set(link.engine.tuning.probeTimeoutNanos);
        return route;
    }

    static Frame closeFrame(long id, boolean forGood, String cause) {
        return Frame.about(FrameType.ROUTE_CLOSE, id).flag(forGood).text(cause);
    }

    /** Begins the holder's end. */
    abstract void dial();

    /** Begins the owner's end. */
    abstract void accept(long announcedId, byte[] peerAddress);

    abstract void setUpFrame(FrameType type, Body body) throws ProtocolException;

    /** Whether this end can be the source, or else the destination. */
    abstract boolean carries(boolean asSource);

    /** Whether the data of a copy this long reaches the owner after its request, so that a push need not wait. */
    abstract boolean keepsOrder(long bytes);

    /** The connection that carries the frames of its attempts. */
    abstract Connection frames();

    abstract Attempt newAttempt(Attempt.Task task);

    /** Frees what the route owns. Its attempts have their verdicts. */
    abstract void release(Result cause);

    /** Makes one end of an attempt, which waits for {@link Attempt#start}. */
    final Attempt attempt(Attempt.Task task) {
        Attempt attempt = newAttempt(task);
        attempts.add(attempt);
        link.attempts.put(attempt.id, attempt);
        return attempt;
    }

    final void send(Frame frame) {
        frames().send(frame);
    }

    /** A lone request goes at once, for latency; one among many joins a batch, for throughput. */
    final void sendRequest(Frame frame) {
        if (attempts.isEmpty()) {
            send(frame);
        } else {
            frames().sendBatched(frame);
        }
    }

    /** Whether this is the first that the route hears of an attempt. */
    final boolean isNewAttempt(long attemptId) {
        boolean fresh = attemptId > lastAttemptId;
        lastAttemptId = Math.max(attemptId, lastAttemptId);
        return fresh;
    }

    /** Tells the owner of the route. */
    final void announce(boolean holderReads, byte[] address) {
        id = ((DialedLink) link).nextId();
        link.send(Frame.about(FrameType.ROUTE_OPEN, id)
                .text(path.name)
                .flag(holderReads)
                .bytes(address));
    }

    final void frame(FrameType type, Body body) throws ProtocolException {
        if (type == FrameType.ROUTE_CLOSE) {
            boolean forGood = body.flag();
            end("the peer says: " + body.printable(), forGood);
        } else {
            setUpFrame(type, body);
        }
    }

    final void ready() {
        if (state == State.SETTING_UP) {
            state = State.READY;
            wasReady = true;
            setUpDeadline.clear();
            link.routeChanged(this);
        }
    }

    private void setUpTimedOut() {
        close(
                "its probe did not finish in " + TimeUnit.NANOSECONDS.toMillis(engine.tuning.probeTimeoutNanos) + " ms",
                false);
    }

    final void close(Throwable cause) {
        close(Result.describe(cause), cause instanceof UnavailableException);
    }

    /** Closes both ends. {@code forGood} says that these two can never use the path. */
    final void close(String cause, boolean forGood) {
        if (!isClosed() && id != 0 && !link.isClosed()) {
            link.send(closeFrame(id, forGood, cause));
        }
        end(cause, forGood);
    }

    private void end(String cause, boolean forGood) {
        if (isClosed()) {
            return;
        }
        LOG.debug("The route {} with {} is closed: {}", path.name, link.peer(), cause);
        state = State.CLOSED;
        closeCause = cause;
        closedForGood = forGood;
        setUpDeadline.clear();
        link.routes.remove(this);
        link.routeChanged(this);
        Result failure = Result.failure(Reason.PATH_FAILED, path.name + " failed: " + cause, Result.Retry.LATER);
        attempts.stream().filter(Attempt::needsRoute).toList().forEach(attempt -> attempt.fail(failure));
        release(failure);
    }

    final boolean isReady() {
        return state == State.READY;
    }

    final boolean isClosed() {
        return state == State.CLOSED;
    }

    final boolean wasReady() {
        return wasReady;
    }

    final String closeCause() {
        return closeCause;
    }

    final boolean closedForGood() {
        return closedForGood;
    }
}
