package io.kvbridge.internal.route;

import io.kvbridge.Reason;
import io.kvbridge.UnavailableException;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.FrameSink;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.LinkFrame;
import io.kvbridge.internal.wire.RouteFrame;
import io.kvbridge.internal.wire.TransferFrame;
import java.net.ProtocolException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * One path, set up and probed between the two ends of a link. It is never mended: a broken route closes on both
 * sides, its attempts fail, and the holder sets up a fresh one.
 *
 * <pre>
 * SETTING_UP --probe--&gt; READY --&gt; CLOSED
 * </pre>
 */
public abstract class Route {
    private enum State {
        SETTING_UP,
        READY,
        CLOSED
    }

    public final Link link;
    public final InstalledPath path;
    final Set<Attempt> attempts = new LinkedHashSet<>();
    private final Timers.Timer setUpDeadline;
    private long id;
    private State state = State.SETTING_UP;
    private boolean wasReady;
    private String closeCause = "";
    private boolean closedForGood;
    private long lastAttemptId;

    protected Route(Link link, InstalledPath path) {
        this.link = link;
        this.path = path;
        setUpDeadline = link.monitor.timers().timer(this::setUpTimedOut);
    }

    /** Begins the holder's end. */
    public abstract void dial();

    /** Begins the owner's end. */
    protected abstract void answer(byte[] peerAddress);

    protected abstract void setUpFrame(RouteFrame frame) throws ProtocolException;

    /** Whether this end can be the source, or else the destination. */
    public abstract boolean carries(boolean asSource);

    /** Whether the data of a copy this long reaches the owner after its request, so that a push need not wait. */
    public abstract boolean keepsOrder(long bytes);

    /** Whether GPU memory always goes through staging on it. */
    public abstract boolean stagesGpuMemory();

    /** What carries the frames of its attempts. */
    public abstract FrameSink frames();

    protected abstract Attempt newAttempt(Attempt.Spec spec);

    /** Frees what the route owns. Its attempts have their verdicts. */
    protected abstract void free(Result cause);

    /** Takes a connection that the holder has dialled for this route; or returns why not. */
    public @Nullable Result join(Connection line, LinkFrame.Join join) {
        return Result.failure(Reason.PATH_FAILED, "the route has no pipes");
    }

    /** For the holder: the address that this control connection goes to has begun to work. */
    protected void addressReached(Connection control) {}

    /** The address that this control connection went to has stopped working. */
    protected void addressLost(Connection control, Result cause) {}

    /** Checks its own connections, if it has any. Returns whether it needs another beat. */
    protected boolean beat() {
        return false;
    }

    /** 0 until the holder has announced it. */
    public final long id() {
        return id;
    }

    /** Tells the owner of the route. */
    protected final void announce(boolean holderReads, byte[] address) {
        id = link.nextId();
        link.send(new RouteFrame.Open(id, path.name, holderReads, address));
    }

    /** Takes the holder's announcement. */
    public final void accept(RouteFrame.Open open) {
        id = open.route();
        answer(open.address());
    }

    /** Makes one end of an attempt, which waits for {@link Attempt#start}. */
    public final Attempt attempt(Attempt.Spec spec) {
        Attempt attempt = newAttempt(spec);
        attempts.add(attempt);
        link.attempts.put(attempt.id, attempt);
        return attempt;
    }

    protected final int attemptCount() {
        return attempts.size();
    }

    /** The proof that the peer cannot read through this route any more. */
    protected final void readersStopped() {
        List.copyOf(attempts).forEach(Attempt::readerStopped);
    }

    public final void send(Frame frame) {
        frames().send(frame);
    }

    /** The only copy on a route is sent at once, for latency. Several share a system call, for throughput. */
    public final void sendCopy(TransferFrame.Copy copy) {
        if (attempts.size() == 1) {
            send(copy);
        } else {
            frames().sendBatched(copy);
        }
    }

    /** Whether this is the first that the route hears of an attempt. */
    public final boolean isNewAttempt(long attemptId) {
        boolean fresh = attemptId > lastAttemptId;
        lastAttemptId = Math.max(attemptId, lastAttemptId);
        return fresh;
    }

    final void frame(RouteFrame frame) throws ProtocolException {
        if (frame instanceof RouteFrame.Close close) {
            end("the peer says: " + close.cause(), close.forGood());
        } else {
            setUpFrame(frame);
        }
    }

    protected final void ready() {
        if (state == State.SETTING_UP) {
            state = State.READY;
            wasReady = true;
            setUpDeadline.clear();
            link.routeChanged(this);
        }
    }

    final void startSetUpTimer() {
        setUpDeadline.set(link.tuning.probeTimeoutNanos);
    }

    private void setUpTimedOut() {
        long millis = TimeUnit.NANOSECONDS.toMillis(link.tuning.probeTimeoutNanos);
        close("its probe did not finish in " + millis + " ms", false);
    }

    public final void close(Throwable cause) {
        close(Result.describe(cause), cause instanceof UnavailableException);
    }

    /** Closes both ends. {@code forGood} says that these two bridges can never use the path. */
    public final void close(String cause, boolean forGood) {
        if (!isClosed() && id != 0 && !link.isClosed()) {
            link.send(new RouteFrame.Close(id, forGood, cause));
        }
        end(cause, forGood);
    }

    private void end(String cause, boolean forGood) {
        if (isClosed()) {
            return;
        }
        link.monitor.log(Level.DEBUG, "The route {} with {} is closed: {}", path.name, link.peer(), cause);
        state = State.CLOSED;
        closeCause = cause;
        closedForGood = forGood;
        setUpDeadline.clear();
        link.routes.remove(this);
        link.routeChanged(this);
        Result failure = failure(cause);
        attempts.stream().filter(Attempt::needsRoute).toList().forEach(attempt -> attempt.fail(failure));
        free(failure);
    }

    /** The verdict of an attempt that the path has let down. */
    public final Result failure(String cause) {
        return Result.failure(Reason.PATH_FAILED, path.name + " failed: " + cause, Result.Retry.LATER);
    }

    public final boolean isReady() {
        return state == State.READY;
    }

    public final boolean isClosed() {
        return state == State.CLOSED;
    }

    public final boolean wasReady() {
        return wasReady;
    }

    public final String closeCause() {
        return closeCause;
    }

    public final boolean closedForGood() {
        return closedForGood;
    }
}
