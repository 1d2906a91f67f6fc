package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.observe.RateMeter;
import io.kvbridge.internal.value.GrantPart;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.PathFilter;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Terms;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Runs;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The holder's side of one copy. It waits for its gate, its admission and a route, holding no buffer meanwhile, and then
 * makes attempts, each only after the last has settled.
 */
final class CopyOp extends Op implements Attempt.Sponsor {
    private static final long FIRST_BACKOFF_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long MAX_BACKOFF_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    /** After this many failures in a row on one path, any other is preferred. */
    private static final int FAILURES_BEFORE_NEXT_PATH = 3;

    final TransferOp transfer;
    private final GrantPart part;
    private final Reservation local;
    private final @Nullable Terms own;
    private final Runs runs;
    private @Nullable Attempt attempt;
    private Timers.@Nullable Timer backoff;
    private @Nullable InstalledPath failingPath;
    private int failuresOnPath;
    private int retries;
    private boolean counted;
    private boolean metered;
    /** Whether it has had a route set up again as a last resort, which it may do once for each attempt. */
    boolean insisted;

    CopyOp(TransferOp transfer, GrantPart part, ViewImpl view, @Nullable Terms own) {
        super(transfer.engine);
        this.transfer = transfer;
        this.part = part;
        this.own = own;
        runs = view.runs();
        local = reserve(view, !transfer.ticket.writable());
    }

    void begin() {
        local.watchGate();
        if (!transfer.isOpen()) {
            if (!transfer.isSettled()) {
                countInTransfer();
            }
            fail(transfer.decision());
            return;
        }
        countInTransfer();
        if (own != null) {
            expireIn(own.timeoutNanos());
        }
        local.whenOpen(this::advance);
    }

    private void countInTransfer() {
        counted = true;
        transfer.owe();
    }

    /** Undoes a copy that was never begun. */
    void abandon() {
        fail(Result.failure(Reason.CANCELLED, "another view of the transfer was refused"));
    }

    /** Starts an attempt if nothing is left to wait for. */
    void advance() {
        if (!isOpen()
                || attempt != null
                || !local.isOpen()
                || !transfer.admitted()
                || (backoff != null && backoff.isSet())) {
            return;
        }
        DialedLink link = transfer.link();
        if (runs.bytes() == 0) {
            succeed();
        } else if (link.attempts.size() >= Limits.COPIES_PER_PEER) {
            fail(Result.failure(Reason.BUSY, Limits.COPIES_PER_PEER + " copies with this peer are already in flight"));
        } else {
            link.chooser.choose(this);
        }
    }

    boolean writes() {
        return transfer.ticket.writable();
    }

    CopyTraits traits() {
        TransferOp.RemotePart remote = transfer.remotePart(part.index());
        Footprint positions = part.footprint();
        long remoteRun = remote.runBytes();
        if (!positions.bytes().isWhole() || positions.blocks().array() != null) {
            remoteRun = Math.min(remoteRun, Math.min(positions.bytes().length(), part.blockBytes(0)));
        }
        long runBytes = Math.min(remoteRun, runs.typicalRunBytes());
        String ownKind = local.view.pool.region.memory.device().kind();
        return writes()
                ? new CopyTraits(runs.bytes(), runBytes, ownKind, remote.deviceKind())
                : new CopyTraits(runs.bytes(), runBytes, remote.deviceKind(), ownKind);
    }

    boolean allows(InstalledPath candidate) {
        return transfer.terms.paths().allows(candidate.name)
                && (own == null || own.paths().allows(candidate.name));
    }

    boolean wearyOf(InstalledPath candidate) {
        return candidate.equals(failingPath) && failuresOnPath >= FAILURES_BEFORE_NEXT_PATH;
    }

    String requiredPaths() {
        return (own == null || own.paths().equals(PathFilter.ANY) ? transfer.terms : own)
                .paths()
                .toString();
    }

    /** Starts an attempt on the route that was chosen. */
    void take(Route route) {
        TransferOp.RemotePart remote = transfer.remotePart(part.index());
        boolean unasked = writes() && !remote.gated() && route.keepsOrder(runs.bytes());
        long id = transfer.link().nextId();
        route.sendRequest(Frame.about(FrameType.COPY, id)
                .int64(transfer.id())
                .int64(route.id)
                .flag(unasked)
                .flag(!local.view.pool.region.memory.onHost())
                .int32(part.index())
                .positions(part.footprint()));
        Attempt started = route.attempt(new Attempt.Task(id, writes(), local.view.pool.region, runs, this));
        attempt = started;
        owe();
        if (route instanceof PipeRoute && !remote.deviceKind().equals(Device.HOST)) {
            started.tag(Attempt.STAGED);
        }
        path = started.path();
        transfer.pathInFlight = path;
        if (!remote.gated()) {
            moving();
        }
        if (!writes() || unasked) {
            started.start();
        }
    }

    /** Time behind the owner's gate is prefill's compute, and says nothing of the link. */
    @Override
    public void moving() {
        if (!metered && attempt != null && runs.bytes() >= RateMeter.MIN_COPY_BYTES) {
            metered = true;
            transfer.link().rate.begin(engine.timers.nowNanos());
        }
    }

    @Override
    public void decided(Attempt ending) {
        path = ending.path();
        Result result = ending.decision();
        if (!result.succeeded() && (result.retry() == Result.Retry.NEVER || retries >= engine.tuning.maxRetries)) {
            fail(result);
        }
    }

    @Override
    public void settled(Attempt over) {
        attempt = null;
        Result result = over.decision();
        if (metered) {
            metered = false;
            transfer.link().rate.end(engine.timers.nowNanos(), result.succeeded() ? runs.bytes() : 0);
        }
        if (result.succeeded()) {
            movedBytes = runs.bytes();
            succeed();
        } else if (isOpen()) {
            retry(over.route.path, result);
        }
        prove();
    }

    private void retry(InstalledPath failed, Result cause) {
        if (cause.retry() == Result.Retry.ELSEWHERE) {
            transfer.unsuited.put(failed, cause.detail());
        } else if (cause.reason() == Reason.PATH_FAILED) {
            failuresOnPath = failed.equals(failingPath) ? failuresOnPath + 1 : 1;
            failingPath = failed;
        }
        insisted = false;
        backoff = engine.timers.timer(this::advance);
        backoff.set(Math.min(MAX_BACKOFF_NANOS, FIRST_BACKOFF_NANOS << Math.min(retries++, 16)));
    }

    @Override
    void stop(Result result) {
        if (backoff != null) {
            backoff.clear();
        }
        if (attempt != null) {
            attempt.fail(result);
        } else if (transfer.admitted()) {
            transfer.link().chooser.forget(this);
        }
        transfer.copyDecided(this, result);
    }

    @Override
    void afterSettling(Result result) {
        if (counted) {
            transfer.prove();
        }
    }

    @Override
    boolean isSource() {
        return writes();
    }

    @Override
    String kind() {
        return writes() ? "write-copy" : "read-copy";
    }

    @Override
    String peer() {
        return transfer.peer();
    }

    @Override
    String waitingFor() {
        if (!transfer.admitted()) {
            return transfer.waitingFor();
        }
        if (attempt != null) {
            return "its bytes on " + attempt.path()
                    + (transfer.remotePart(part.index()).gated() ? ", or the owner's gate" : "");
        }
        return local.isOpen() ? "a path" : "a gate";
    }

    @Override
    public String toString() {
        return "a copy " + (writes() ? "to " : "from ") + transfer.ticket.owner();
    }
}
