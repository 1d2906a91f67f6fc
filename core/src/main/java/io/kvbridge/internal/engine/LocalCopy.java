package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Terms;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunPairs;
import org.jspecify.annotations.Nullable;

/** A copy between two views of this bridge. */
final class LocalCopy extends Op {
    private final Reservation from;
    private final Reservation to;
    private @Nullable Leg leg;

    private LocalCopy(Engine engine, ViewImpl source, ViewImpl destination) {
        super(engine);
        from = reserve(source, false);
        to = reserve(destination, true);
    }

    static LocalCopy start(Engine engine, Terms terms, ViewImpl source, ViewImpl destination) {
        source.requireShapeOf(destination);
        Memory one = source.pool.region.memory;
        Memory other = destination.pool.region.memory;
        if (!one.onHost()
                && !other.onHost()
                && !one.device().kind().equals(other.device().kind())) {
            throw new IllegalArgumentException("a copy cannot go straight from "
                    + one.device().kind() + " to " + other.device().kind() + "; go through a host pool");
        }
        Device device = other.onHost() ? one.device() : other.device();
        LocalCopy copy = new LocalCopy(engine, source, destination);
        copy.path = device.kind();
        copy.expireIn(terms.timeoutNanos());
        copy.from.watchGate();
        copy.to.watchGate();
        copy.from.whenOpen(() -> copy.to.whenOpen(() -> copy.move(device)));
        return copy;
    }

    private void move(Device device) {
        long bytes = from.view.totalBytes();
        if (bytes == 0) {
            succeed();
        } else if (isOpen()) {
            leg = new Leg(engine.monitor, this, cause -> fail(Result.failure(Reason.DEVICE_FAILED, cause)), _ -> {
                movedBytes = bytes;
                succeed();
            });
            leg.start(done -> device.copy(
                    new RunPairs(from.view.runs().cursor(0), to.view.runs().cursor(0), bytes), done));
        }
    }

    @Override
    void stop(Result result) {
        if (leg != null) {
            leg.cancel();
        }
    }

    @Override
    String kind() {
        return "local-copy";
    }

    @Override
    String waitingFor() {
        return leg == null ? "a gate" : "the device";
    }

    @Override
    public String toString() {
        return "a local copy";
    }
}
