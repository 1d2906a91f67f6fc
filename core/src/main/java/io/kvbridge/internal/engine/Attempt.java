package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Fate;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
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
 * One end of one try at a copy, on one route. It settles when its pins, legs and readers have all proven that they have
 * stopped; only then do its staging windows go back, and only then may its copy settle or try again.
 */
abstract class Attempt extends Fate<Result> implements Staging.Taker {
    static final String STAGED = "staged";
    static final String PACKED = "packed";
    /** Enough for the legs of one copy to overlap, and few enough for several copies to share the staging. */
    static final int MAX_WINDOWS = 4;

    /** What the attempt is made for. */
    interface Sponsor {
        /** Both ends' gates are open, and bytes move. It may be said many times. */
        default void moving() {}

        void decided(Attempt attempt);

        void settled(Attempt attempt);
    }

    /** This end's part: whether it is the source, and its bytes. */
    record Task(long id, boolean sends, Region region, Runs runs, Sponsor sponsor) {}

    final Engine engine;
    final Route route;
    final long id;
    final Region region;
    final Runs runs;
    final long bytes;
    private final Task task;
    private final List<Leg> legs = new ArrayList<>(0);
    private final List<Staging.Window> windows = new ArrayList<>(0);
    private @Nullable Staging staging;
    private String path;
    private boolean started;
    private boolean peerKnows;

    Attempt(Route route, Task task) {
        super(route.engine.timers);
        this.route = route;
        this.task = task;
        engine = route.engine;
        id = task.id;
        region = task.region;
        runs = task.runs;
        bytes = runs.bytes();
        path = route.path.name;
    }

    /** Does what can be done now. It is called again whenever that may have changed. */
    abstract void proceed();

    /** Handles a frame that only this kind of attempt receives. */
    void ownFrame(FrameType type, Body body) throws ProtocolException {
        throw Link.unexpected(type);
    }

    /** It has its verdict. */
    void dropped() {}

    /** Whether it fails when its route closes. */
    boolean needsRoute() {
        return true;
    }

    /** Whether a frame of the peer may still concern it after it has settled. */
    boolean awaitsPeer() {
        return false;
    }

    /** Lets it touch its memory: its gate is open and, on a push, the owner is ready. */
    final void start() {
        started = true;
        resume();
    }

    final void moving() {
        task.sponsor.moving();
    }

    final boolean started() {
        return started;
    }

    @Override
    public final void resume() {
        if (started && isOpen()) {
            proceed();
        }
    }

    final void frame(FrameType type, Body body) throws ProtocolException {
        if (type == FrameType.STOP) {
            peerKnows = true;
            fail(body.failure());
        } else {
            ownFrame(type, body);
        }
    }

    final void succeed() {
        decide(Result.SUCCESS);
    }

    final void fail(Result cause) {
        decide(cause);
    }

    /** The route's path, and how either side departed from a plain copy. */
    final String path() {
        return path;
    }

    final void tag(String how) {
        if (!how.isEmpty() && !(path + "+").contains("+" + how + "+")) {
            path += "+" + how;
        }
    }

    /** Takes on the tags of the other end's path. */
    final void tagLike(String peerPath) {
        if (!peerPath.equals(path)) {
            Arrays.stream(peerPath.split("\\+", 8)).skip(1).forEach(this::tag);
        }
    }

    /** Sends the bytes through staging windows from now on. */
    final Staging stage() {
        if (staging == null) {
            tag(region.memory.onHost() ? PACKED : STAGED);
            staging = engine.stagings.of(
                    region.memory.device(), task.sends ? Stagings.Purpose.SEND : Stagings.Purpose.RECEIVE);
        }
        return staging;
    }

    final boolean staged() {
        return staging != null;
    }

    /** A staging window; or null, and {@link #proceed} is called when there may be one. */
    final Staging.@Nullable Window takeWindow() {
        Staging.Window window = stage().take(this);
        if (window != null) {
            windows.add(window);
        }
        return window;
    }

    final int windowsHeld() {
        return windows.size();
    }

    final void release(Staging.Window window) {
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
     * @param then runs if it succeeded and the attempt is still open
     * @param always runs first, once it has stopped
     */
    final void leg(
            Function<Completion, Runnable> work, Function<String, Result> failure, Runnable then, Runnable always) {
        Leg leg = new Leg(engine.monitor, this, cause -> fail(failure.apply(cause)), stopped -> {
            legs.remove(stopped);
            always.run();
            if (isOpen()) {
                then.run();
                resume();
            }
        });
        legs.add(leg);
        leg.start(work);
    }

    @Override
    public final Link link() {
        return route.link;
    }

    @Override
    public final void stagingFailed(String cause) {
        fail(Result.failure(Reason.DEVICE_FAILED, cause));
    }

    /** The memory of a chunk could not be touched. */
    public final void faulted(String cause) {
        fail(Result.failure(
                Reason.DEVICE_FAILED, "a pool's memory is gone (" + cause + "); free it only after retire()"));
    }

    @Override
    protected long patienceNanos() {
        return engine.setup.drainNanos;
    }

    @Override
    protected void onOverdue() {
        // There is nothing to force. The operation's own drain deadline leads to quarantine.
    }

    @Override
    protected final void onVerdict(Result result) {
        if (!result.succeeded() && !peerKnows) {
            route.send(Frame.about(FrameType.STOP, id).result(result));
        }
        if (staging != null) {
            staging.forget(this);
        }
        List.copyOf(legs).forEach(Leg::cancel);
        dropped();
        task.sponsor.decided(this);
    }

    @Override
    protected void onSettled(Result result) {
        windows.forEach(Staging.Window::release);
        windows.clear();
        if (!awaitsPeer()) {
            unlist();
        }
        task.sponsor.settled(this);
    }

    final void unlist() {
        route.attempts.remove(this);
        route.link.attempts.remove(id, this);
    }
}
