package io.kvbridge.internal.route.pull;

import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.memory.Pools;
import io.kvbridge.internal.memory.Staging;
import io.kvbridge.internal.memory.Stagings;
import io.kvbridge.internal.route.Attempt;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.RouteFrame;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Device;
import java.util.Objects;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Proves a puller's route before it is chosen: the source puts a fresh random value in a cell, and the destination must
 * find it there. The read is an attempt like any other, so it is fenced like any other.
 */
final class Probe implements Staging.Taker, Attempt.Observer {
    private final PullRoute route;
    private final Monitor monitor;
    private final Pools pools;
    private @Nullable Staging cells;
    private Staging.@Nullable Window cell;
    private @Nullable Attempt attempt;
    private long value;
    private @Nullable Long expected;
    /** Whether a copy or the attempt is using the cell. */
    private boolean inUse;

    Probe(PullRoute route) {
        this.route = route;
        monitor = route.link.monitor;
        pools = route.link.services.pools();
    }

    void prepare() {
        Optional<Device> device = route.opened().readsHostMemory()
                ? Optional.of(pools.host)
                : pools.gpusInUse().stream().filter(this::reads).findFirst();
        if (device.isEmpty() || pools.closing()) {
            route.close("there is no memory to probe it with", false);
        } else {
            cells = pools.stagings.of(device.get(), Stagings.Purpose.PROBE);
            resume();
        }
    }

    /** A bridge may have pools on both vendors' GPUs. */
    private boolean reads(Device device) {
        return route.path.provider.rank(new CopyTraits(Long.BYTES, Long.BYTES, device.kind(), device.kind(), false))
                > 0;
    }

    @Override
    public void resume() {
        cell = Objects.requireNonNull(cells).take(this);
        if (cell != null) {
            // The destination writes a value of its own too, so that a read which moves nothing cannot pass.
            value = route.link.services.platform().random().nextLong();
            exchange(true, _ -> route.probePrepared());
        }
    }

    /** Makes the attempt, under the route's id negated, before the other end can name it. */
    void enlist() {
        Staging.Window own = Objects.requireNonNull(cell);
        inUse = true;
        attempt = route.attempt(new Attempt.Spec(-route.id(), !route.reads, own.region, own.runs(Long.BYTES), this));
    }

    void start() {
        if (!route.reads) {
            route.link.send(new RouteFrame.Expect(route.id(), value));
        }
        Objects.requireNonNull(attempt).start();
    }

    void expect(long sourceValue) {
        if (route.reads) {
            expected = sourceValue;
        }
    }

    @Override
    public void decided(Attempt ending) {
        Result result = ending.decision();
        if (!result.succeeded()) {
            route.close("its probe failed: " + result.detail(), false);
        }
    }

    @Override
    public void settled(Attempt over) {
        inUse = false;
        if (!route.reads || route.isClosed()) {
            abandon();
            return;
        }
        exchange(false, found -> {
            abandon();
            if (expected != null && expected == found) {
                route.probeSucceeded();
            } else {
                route.close("its probe read other bytes than the peer had written", true);
            }
        });
    }

    /**
     * Copies the value into the cell, or what the cell holds out of it, and goes on unless the route has closed.
     */
    private void exchange(boolean write, LongConsumer then) {
        Staging.Window own = Objects.requireNonNull(cell);
        inUse = true;
        new CellCopy(monitor, own, value, write, this::stagingFailed, found -> {
                    inUse = false;
                    if (route.isClosed()) {
                        abandon();
                    } else {
                        then.accept(found);
                    }
                })
                .start(pools.host);
    }

    /** Gives the cell back, now or as soon as nothing uses it. */
    void abandon() {
        if (cells != null) {
            cells.forget(this);
        }
        if (cell != null && !inUse) {
            cell.release();
        }
    }

    @Override
    public Object peer() {
        return route.link;
    }

    @Override
    public void stagingFailed(String cause) {
        route.close("its probe failed: " + cause, false);
    }
}
