package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Terms;
import io.kvbridge.spi.ForeignReads;
import io.kvbridge.spi.Puller;
import org.jspecify.annotations.Nullable;

/** A read from a peer that is no bridge. The destination is held and fenced as ever, but nobody confirms. */
final class ForeignRead extends Op {
    private final InstalledPath installed;
    private final Reservation to;
    private final ForeignReads.Read read;
    private final Timers.Timer force;
    private @Nullable Leg leg;

    private ForeignRead(Engine engine, InstalledPath installed, ViewImpl destination, ForeignReads.Read read) {
        super(engine);
        this.installed = installed;
        this.read = read;
        to = reserve(destination, true);
        force = engine.timers.timer(read::force);
        path = installed.name;
    }

    static ForeignRead start(
            Engine engine, InstalledPath installed, Terms terms, ViewImpl destination, ForeignReads.Read read) {
        ForeignRead operation = new ForeignRead(engine, installed, destination, read);
        operation.expireIn(terms.timeoutNanos());
        operation.to.watchGate();
        operation.to.whenOpen(() -> installed.whenTried(operation::proceed));
        return operation;
    }

    private void proceed() {
        if (!isOpen()) {
            return;
        }
        if (to.view.totalBytes() == 0) {
            succeed();
        } else if (installed.transport() instanceof Puller puller) {
            Region.Entry entry = to.view.pool.region.registration(puller, this::proceed);
            if (entry.failure != null) {
                fail(Result.failure(Reason.NO_PATH, entry.failure));
            } else if (entry.registration != null) {
                post(entry.registration);
            }
        } else {
            fail(Result.failure(Reason.NO_PATH, installed.failure()));
        }
    }

    private void post(Puller.Registration registration) {
        leg = new Leg(engine.monitor, this, cause -> fail(Result.failure(Reason.PATH_FAILED, cause)), _ -> {
            movedBytes = to.view.totalBytes();
            succeed();
            force.clear();
        });
        leg.start(completion -> {
            read.start(to.view.runs(), registration, completion);
            return read::cancel;
        });
    }

    @Override
    void stop(Result result) {
        if (leg != null) {
            leg.cancel();
            force.set(engine.tuning.forceAfterNanos);
        }
    }

    @Override
    void afterSettling(Result result) {
        force.clear();
    }

    @Override
    String kind() {
        return "foreign-read";
    }

    @Override
    String waitingFor() {
        return !to.isOpen() ? "its gate" : leg == null ? "its memory to be registered" : "its bytes";
    }

    @Override
    public String toString() {
        return "a read from a plain " + installed.name + " peer";
    }
}
