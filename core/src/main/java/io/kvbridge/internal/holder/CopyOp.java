package io.kvbridge.internal.holder;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.memory.Reservation;
import io.kvbridge.internal.memory.ViewImpl;
import io.kvbridge.internal.observe.RateMeter;
import io.kvbridge.internal.op.Op;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.route.Attempt;
import io.kvbridge.internal.route.InstalledPath;
import io.kvbridge.internal.route.Route;
import io.kvbridge.internal.value.GrantPart;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.OptionsImpl;
import io.kvbridge.internal.value.PathFilter;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Positions;
import io.kvbridge.internal.wire.TransferFrame;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The holder's side of one copy. It waits for its gate, its admission and a route, holding no buffer meanwhile, and then
 * makes attempts, each only after the last has settled.
 */
final class CopyOp extends Op implements Attempt.Observer {
    private static final long FIRST_BACKOFF_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long MAX_BACKOFF_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    /** After this many failures in a row on one path, any other is preferred. */
    private static final int FAILURES_BEFORE_NEXT_PATH = 3;

    final TransferOp transfer;
    private final GrantPart part;
    private final ViewImpl view;
    private final @Nullable OptionsImpl own;
    private final Runs runs;
    private @Nullable Reservation local;
    private @Nullable Attempt attempt;
    private Timers.@Nullable Timer backoff;
    private @Nullable InstalledPath failingPath;
    private int failuresOnPath;
    private int retries;
    private boolean counted;
    private boolean metered;
    /** Whether it has had a failed path set up again as a last resort. It may do that once for each attempt. */
    boolean triedLastResort;

    /** It needs no lock. */
    CopyOp(Operations operations, TransferOp transfer, GrantPart part, ViewImpl view, @Nullable OptionsImpl own) {
        super(operations);
        this.transfer = transfer;
        this.part = part;
        this.own = own;
        this.view = view;
        runs = view.runs();
    }

    /** Takes its access, or throws. */
    void reserve() {
        local = new Reservation(this, view, !writes());
    }

    private Reservation local() {
        return Objects.requireNonNull(local);
    }

    void begin() {
        enlist();
        local().watchGate();
        if (!transfer.undecided()) {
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
        local().whenGateOpens(this::advance);
    }

    private void countInTransfer() {
        counted = true;
        transfer.retain();
    }

    /** Starts an attempt if nothing is left to wait for. */
    void advance() {
        if (!undecided()
                || attempt != null
                || !local().gateIsOpen()
                || !transfer.admitted()
                || (backoff != null && backoff.isSet())) {
            return;
        }
        DialedLink link = transfer.link();
        if (runs.bytes() == 0) {
            succeed();
        } else if (link.attemptCount() >= Limits.COPIES_PER_PEER) {
            fail(Result.failure(Reason.BUSY, Limits.COPIES_PER_PEER + " copies with this peer are already in flight"));
        } else {
            link.chooser.choose(this);
        }
    }

    boolean writes() {
        return transfer.ticket.writable();
    }

    CopyTraits traits() {
        TransferFrame.RemotePart remote = transfer.remotePart(part.index());
        Footprint positions = part.footprint();
        long remoteRun = remote.runBytes();
        if (!positions.bytes().isWhole() || positions.blocks().array() != null) {
            remoteRun = Math.min(remoteRun, Math.min(positions.bytes().length(), part.blockBytes(0)));
        }
        long runBytes = Math.min(remoteRun, runs.typicalRunBytes());
        Memory memory = view.region().memory;
        String ownKind = memory.device().kind();
        return writes()
                ? new CopyTraits(runs.bytes(), runBytes, ownKind, remote.deviceKind(), memory.sharedKey() != null)
                : new CopyTraits(runs.bytes(), runBytes, remote.deviceKind(), ownKind, remote.shared());
    }

    boolean allows(InstalledPath candidate) {
        return transfer.options.paths().allows(candidate.name)
                && (own == null || own.paths().allows(candidate.name));
    }

    boolean failedRepeatedly(InstalledPath candidate) {
        return candidate.equals(failingPath) && failuresOnPath >= FAILURES_BEFORE_NEXT_PATH;
    }

    String requiredPaths() {
        return (own == null || own.paths().equals(PathFilter.ANY) ? transfer.options : own)
                .paths()
                .toString();
    }

    /** Starts an attempt on the route that was chosen. */
    void take(Route route) {
        TransferFrame.RemotePart remote = transfer.remotePart(part.index());
        boolean unasked = writes() && !remote.gated() && route.keepsOrder(runs.bytes());
        long id = transfer.link().nextId();
        // The attempt is listed first, because another thread may read the answer before this step is over.
        Attempt started = route.attempt(new Attempt.Spec(id, writes(), view.region(), runs, this));
        boolean onGpu = !view.region().memory.onHost();
        route.sendCopy(new TransferFrame.Copy(
                id, transfer.id(), route.id(), unasked, onGpu, part.index(), Positions.of(part.footprint())));
        attempt = started;
        retain();
        if (route.stagesGpuMemory() && !remote.deviceKind().equals(Device.HOST)) {
            started.tag(Attempt.STAGED);
        }
        setPath(started.path());
        transfer.setPathInFlight(started.path());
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
            transfer.link().rate.begin(monitor.timers().nowNanos());
        }
    }

    @Override
    public void decided(Attempt ending) {
        setPath(ending.path());
        Result result = ending.decision();
        if (!result.succeeded()
                && (result.retry() == Result.Retry.NEVER || retries >= transfer.link().tuning.maxRetries)) {
            fail(result);
        }
    }

    @Override
    public void settled(Attempt over) {
        attempt = null;
        Result result = over.decision();
        if (metered) {
            metered = false;
            transfer.link().rate.end(monitor.timers().nowNanos(), result.succeeded() ? runs.bytes() : 0);
        }
        if (result.succeeded()) {
            count(over.path(), runs.bytes());
            succeed();
        } else if (undecided()) {
            retry(over.route.path, result);
        }
        release();
    }

    private void retry(InstalledPath failed, Result cause) {
        if (cause.retry() == Result.Retry.ELSEWHERE) {
            transfer.unsuited.put(failed, cause.detail());
        } else if (cause.reason() == Reason.PATH_FAILED) {
            failuresOnPath = failed.equals(failingPath) ? failuresOnPath + 1 : 1;
            failingPath = failed;
        }
        triedLastResort = false;
        backoff = monitor.timers().timer(this::advance);
        backoff.set(Retries.backOffNanos(FIRST_BACKOFF_NANOS, MAX_BACKOFF_NANOS, retries++));
    }

    @Override
    protected void stop(Result result) {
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
    protected void afterSettling(Result result) {
        if (counted) {
            transfer.release();
        }
    }

    @Override
    protected boolean isSource() {
        return writes();
    }

    @Override
    protected String kind() {
        return writes() ? "write-copy" : "read-copy";
    }

    @Override
    protected String peer() {
        return transfer.peer();
    }

    @Override
    protected String waitingFor() {
        if (!transfer.admitted()) {
            return transfer.waitingFor();
        }
        if (attempt != null) {
            return "its bytes on " + attempt.path()
                    + (transfer.remotePart(part.index()).gated() ? ", or the owner's gate" : "");
        }
        return local().gateIsOpen() ? "a path" : "a gate";
    }

    @Override
    public String toString() {
        return "a copy " + (writes() ? "to " : "from ") + transfer.ticket.owner();
    }
}
