package io.kvbridge.internal.local;

import io.kvbridge.Operation;
import io.kvbridge.Reason;
import io.kvbridge.internal.memory.Reservation;
import io.kvbridge.internal.memory.ViewImpl;
import io.kvbridge.internal.op.Leg;
import io.kvbridge.internal.op.Op;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.value.OptionsImpl;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunPairs;
import org.jspecify.annotations.Nullable;

/** A copy between two views of this bridge. */
public final class LocalCopy extends Op {
    private final Device device;
    private final RunPairs pairs;
    private @Nullable Leg leg;

    private LocalCopy(Operations operations, Device device, RunPairs pairs) {
        super(operations);
        this.device = device;
        this.pairs = pairs;
    }

    /** Call it without the lock. */
    public static Operation start(Operations operations, OptionsImpl options, ViewImpl source, ViewImpl destination) {
        source.requireShapeOf(destination);
        Memory one = source.region().memory;
        Memory other = destination.region().memory;
        if (!one.onHost()
                && !other.onHost()
                && !one.device().kind().equals(other.device().kind())) {
            throw new IllegalArgumentException("a copy cannot go straight from "
                    + one.device().kind() + " to " + other.device().kind() + "; go through a host pool");
        }
        RunPairs pairs =
                new RunPairs(source.runs().cursor(0), destination.runs().cursor(0), source.totalBytes());
        LocalCopy copy = new LocalCopy(operations, other.onHost() ? one.device() : other.device(), pairs);
        return operations.start(() -> copy.begin(options, source, destination));
    }

    private LocalCopy begin(OptionsImpl options, ViewImpl source, ViewImpl destination) {
        Reservation from = new Reservation(this, source, false);
        Reservation to = new Reservation(this, destination, true);
        enlist();
        setPath(device.kind());
        expireIn(options.timeoutNanos());
        from.watchGate();
        to.watchGate();
        from.whenGateOpens(() -> to.whenGateOpens(this::move));
        return this;
    }

    private void move() {
        long bytes = pairs.bytes();
        if (bytes == 0) {
            succeed();
        } else if (undecided()) {
            leg = new Leg(monitor, this, cause -> fail(Result.failure(Reason.DEVICE_FAILED, cause)), _ -> {
                count(device.kind(), bytes);
                succeed();
            });
            leg.start(done -> device.copy(pairs, done));
        }
    }

    @Override
    protected void stop(Result result) {
        if (leg != null && !result.succeeded()) {
            leg.cancel();
        }
    }

    @Override
    protected String kind() {
        return "local-copy";
    }

    @Override
    protected String waitingFor() {
        return leg == null ? "a gate" : "the device";
    }

    @Override
    public String toString() {
        return "a local copy";
    }
}
