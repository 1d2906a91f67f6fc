package io.kvbridge.internal.route;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Fate;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.memory.Region;
import io.kvbridge.internal.memory.Staging;
import io.kvbridge.internal.memory.Stagings;
import io.kvbridge.internal.op.Leg;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One end of one try at a copy, on one route. It settles when its pins, legs and readers have all proven that
 * they have stopped. Only then do its staging windows go back, and only then may its copy settle or try again.
 */
public abstract class Attempt extends Fate<Result> implements Staging.Taker {
    public static final String STAGED = "staged";
    protected static final String ZERO_COPY = "zero-copy";
    static final String TLS_SUFFIX = "+tls";
    private static final String PACKED = "packed";

    /** Enough for the legs of one copy to overlap, and few enough for several copies to share the staging. */
    private static final int MAX_WINDOWS = 4;

    /** Hears how an attempt goes. */
    public interface Observer {
        /** Both ends' gates are open, and bytes move. It may be said many times. */
        default void moving() {}

        void decided(Attempt attempt);

        void settled(Attempt attempt);
    }

    /** What this end does: whether it is the source, and which bytes it sends or receives. */
    public record Spec(long id, boolean sends, Region region, Runs runs, Observer observer) {}

    public final Route route;
    public final Monitor monitor;
    public final long id;
    public final Region region;
    public final Runs runs;
    public final long bytes;
    private final Spec spec;
    private final List<Leg> legs = new ArrayList<>(0);
    private final List<Staging.Window> windows = new ArrayList<>(0);
    private @Nullable Staging staging;
    private String path;
    private volatile boolean started;
    private boolean peerKnows;

    protected Attempt(Route route, Spec spec) {
        super(route.link.monitor.timers());
        this.route = route;
        this.spec = spec;
        monitor = route.link.monitor;
        id = spec.id;
        region = spec.region;
        runs = spec.runs;
        bytes = runs.bytes();
        path = route.path.label;
    }

    /** Does what can be done now. It is called again whenever that may have changed. */
    protected abstract void proceed();

    /** Handles a frame that only this kind of attempt receives. */
    protected void ownFrame(AttemptFrame frame) throws ProtocolException {
        throw frame.type().unexpected();
    }

    /** It has just got its verdict. */
    protected void stop(Result result) {}

    /** Whether it fails when its route closes. */
    protected boolean needsRoute() {
        return true;
    }

    /** Whether it reads the peer's memory by itself. */
    protected boolean readsPeer() {
        return false;
    }

    /**
     * Whether the peer may still be reading this side's memory. It then stays listed, even after it has settled.
     */
    protected boolean peerMayRead() {
        return false;
    }

    /** The proof that the peer is not reading for this attempt. */
    protected void readerStopped() {}

    /** Lets it touch its memory: its gate is open and, on a push, the owner is ready. */
    public final void start() {
        started = true;
        resume();
    }

    /** Any thread may ask. */
    protected final boolean started() {
        return started;
    }

    protected final void moving() {
        if (undecided()) {
            spec.observer.moving();
        }
    }

    @Override
    public final void resume() {
        if (started && undecided()) {
            proceed();
        }
    }

    final void frame(AttemptFrame frame) throws ProtocolException {
        if (frame instanceof AttemptFrame.Stop stop) {
            peerKnows = true;
            fail(stop.cause());
        } else {
            ownFrame(frame);
        }
    }

    final void succeed() {
        decide(Result.SUCCESS);
    }

    public final void fail(Result cause) {
        decide(cause);
    }

    /** The route's path, and how either side departed from a plain copy: {@code tcp+staged}. */
    public final String path() {
        return path;
    }

    public final void tag(String how) {
        if (!how.isEmpty() && !(path + "+").contains("+" + how + "+")) {
            // Scripts look for the mark of TLS at the end.
            path = path.endsWith(TLS_SUFFIX) ? path.replace(TLS_SUFFIX, "+" + how + TLS_SUFFIX) : path + "+" + how;
        }
    }

    /** Takes on the tags of the other end's path. */
    protected final void tagLike(String peerPath) {
        if (!peerPath.equals(path)) {
            Arrays.stream(peerPath.split("\\+", 8)).skip(1).forEach(this::tag);
        }
    }

    /** Sends the bytes through staging windows from now on. */
    public final Staging stage() {
        if (staging == null) {
            tag(region.memory.onHost() ? PACKED : STAGED);
            Stagings.Purpose purpose = spec.sends ? Stagings.Purpose.SEND : Stagings.Purpose.RECEIVE;
            staging = route.link.services.pools().stagings.of(region.memory.device(), purpose);
        }
        return staging;
    }

    public final boolean staged() {
        return staging != null;
    }

    /** A staging window; or null, and {@link #proceed} is called when there may be one. */
    protected final Staging.@Nullable Window takeWindow() {
        Staging.Window window = stage().take(this);
        if (window != null) {
            windows.add(window);
        }
        return window;
    }

    protected final boolean mayTakeWindow() {
        return windows.size() < MAX_WINDOWS;
    }

    protected final void giveBack(Staging.Window window) {
        windows.remove(window);
        window.release();
    }

    /** Has the device copy between this attempt's memory and a window. */
    final void copyOnDevice(RunPairs pairs, Runnable then) {
        leg(
                done -> region.memory.device().copy(pairs, done),
                cause -> Result.failure(Reason.DEVICE_FAILED, cause),
                then,
                () -> {});
    }

    /**
     * Starts work on memory.
     *
     * @param then runs if the work succeeded and the attempt has no verdict yet
     * @param always runs before that, once the work has stopped
     */
    protected final void leg(
            Function<Completion, Runnable> work, Function<String, Result> failure, Runnable then, Runnable always) {
        Leg leg = new Leg(monitor, this, cause -> fail(failure.apply(cause)), stopped -> {
            legs.remove(stopped);
            always.run();
            if (undecided()) {
                then.run();
                resume();
            }
        });
        legs.add(leg);
        leg.start(work);
    }

    @Override
    public final Object peer() {
        return route.link;
    }

    @Override
    public final void stagingFailed(String cause) {
        fail(Result.failure(Reason.DEVICE_FAILED, cause));
    }

    @Override
    protected long drainNanos() {
        return route.link.services.settings().drainNanos;
    }

    @Override
    protected void onOverdue() {
        // There is nothing to force. The operation's own drain deadline leads to quarantine.
    }

    @Override
    protected final void onVerdict(Result result) {
        stop(result);
        if (!result.succeeded() && !peerKnows) {
            route.send(new AttemptFrame.Stop(id, result));
        }
        if (staging != null) {
            staging.forget(this);
        }
        legs.forEach(Leg::cancel);
        spec.observer.decided(this);
    }

    @Override
    protected void onSettled(Result result) {
        windows.forEach(Staging.Window::release);
        windows.clear();
        if (!peerMayRead()) {
            unlist();
        }
        spec.observer.settled(this);
    }

    protected final void unlist() {
        route.attempts.remove(this);
        route.link.remove(this);
    }
}
