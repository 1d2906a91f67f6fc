package io.kvbridge.internal.local;

import io.kvbridge.Operation;
import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.memory.Region;
import io.kvbridge.internal.memory.Reservation;
import io.kvbridge.internal.memory.ViewImpl;
import io.kvbridge.internal.op.Leg;
import io.kvbridge.internal.op.Op;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.route.InstalledPath;
import io.kvbridge.internal.value.OptionsImpl;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.spi.ForeignReads;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Runs;
import org.jspecify.annotations.Nullable;

/**
 * A read from a peer that is no bridge. The destination is held and fenced as usual, but nobody confirms the
 * data.
 */
public final class ForeignRead extends Op {
    private final InstalledPath path;
    private final Reservation to;
    private final ForeignReads.Read read;
    private final long forceAfterNanos;
    private final Timers.Timer force;
    private @Nullable Leg leg;

    private ForeignRead(
            Operations operations, Tuning tuning, InstalledPath path, ViewImpl destination, ForeignReads.Read read) {
        super(operations);
        this.path = path;
        this.read = read;
        forceAfterNanos = tuning.forceAfterNanos;
        to = new Reservation(this, destination, true);
        force = monitor.timers().timer(() -> monitor.inOrder(read::force));
    }

    /** Call it without the lock. */
    public static Operation start(
            Operations operations,
            Tuning tuning,
            InstalledPath path,
            OptionsImpl options,
            ViewImpl destination,
            ForeignReads.Read read) {
        return operations.start(() -> new ForeignRead(operations, tuning, path, destination, read).begin(options));
    }

    private ForeignRead begin(OptionsImpl options) {
        enlist();
        setPath(path.name);
        expireIn(options.timeoutNanos());
        to.watchGate();
        to.whenGateOpens(() -> path.whenTried(this::proceed));
        return this;
    }

    private void proceed() {
        if (!undecided()) {
            return;
        }
        if (to.view.totalBytes() == 0) {
            succeed();
        } else if (path.transport() instanceof Puller puller) {
            Region.Entry entry = to.view.region().registration(puller, this::proceed);
            String failure = entry.failure();
            Region.Registered registered = entry.registered();
            if (failure != null) {
                fail(Result.failure(Reason.NO_PATH, failure));
            } else if (registered != null) {
                post(registered.registration());
            }
        } else {
            fail(Result.failure(Reason.NO_PATH, path.failure()));
        }
    }

    private void post(Puller.Registration registration) {
        Runs runs = to.view.runs();
        Runnable cancel = read::cancel;
        leg = new Leg(monitor, this, cause -> fail(Result.failure(Reason.PATH_FAILED, cause)), _ -> {
            count(path.name, runs.bytes());
            succeed();
        });
        leg.start(completion -> {
            read.start(runs, registration, completion);
            return cancel;
        });
    }

    @Override
    protected void stop(Result result) {
        if (leg != null && !result.succeeded()) {
            leg.cancel();
            force.set(forceAfterNanos);
        }
    }

    @Override
    protected void afterSettling(Result result) {
        force.clear();
    }

    @Override
    protected String kind() {
        return "foreign-read";
    }

    @Override
    protected String waitingFor() {
        return !to.gateIsOpen() ? "its gate" : leg == null ? "its memory to be registered" : "its bytes";
    }

    @Override
    public String toString() {
        return "a read from a plain " + path.name + " peer";
    }
}
