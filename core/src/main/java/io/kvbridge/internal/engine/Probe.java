package io.kvbridge.internal.engine;

import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Proves a puller's route before it is chosen: the source puts a fresh random value in a cell, and the destination must
 * find it there. The read is an attempt like any other, so it is fenced like any other.
 */
final class Probe implements Staging.Taker, Attempt.Sponsor {
    private final PullRoute route;
    private final Engine engine;
    private @Nullable Staging cells;
    private Staging.@Nullable Window cell;
    private @Nullable Attempt attempt;
    private long value;
    private @Nullable Long expected;
    /** Whether a copy or the attempt is using the cell. */
    private boolean inUse;

    Probe(PullRoute route) {
        this.route = route;
        engine = route.engine;
    }

    void prepare() {
        Optional<Device> device = route.puller.readsHostMemory()
                ? Optional.of(engine.platform.host())
                : engine.pools.stream()
                        .filter(pool -> !pool.region.memory.onHost() && !pool.retiring())
                        .map(pool -> pool.region.memory.device())
                        .filter(this::reads)
                        .findFirst();
        if (device.isEmpty() || engine.closing()) {
            route.close("there is no memory to probe it with", false);
        } else {
            cells = engine.stagings.of(device.get(), Stagings.Purpose.PROBE);
            resume();
        }
    }

    /** A bridge may have pools on both vendors' GPUs. */
    private boolean reads(Device device) {
        return route.path.provider.rank(new CopyTraits(Long.BYTES, Long.BYTES, device.kind(), device.kind())) > 0;
    }

    @Override
    public void resume() {
        cell = Objects.requireNonNull(cells).take(this);
        if (cell != null) {
            // The destination writes a value of its own too, so that a read which moves nothing cannot pass.
            value = engine.platform.random().nextLong();
            exchange(true, _ -> route.probePrepared());
        }
    }

    /** Makes the attempt, under the route's id negated, before the other end can name it. */
    void enlist() {
        Staging.Window own = Objects.requireNonNull(cell);
        inUse = true;
        attempt = route.attempt(new Attempt.Task(-route.id, !route.reads, own.region, own.runs(Long.BYTES), this));
    }

    void start() {
        if (!route.reads) {
            route.link.send(Frame.about(FrameType.ROUTE_PROBE, route.id).int64(value));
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

    /** Copies the value into the cell, or what the cell holds out of it, and goes on unless the route has closed. */
    private void exchange(boolean write, LongConsumer then) {
        Staging.Window own = Objects.requireNonNull(cell);
        MemorySegment scratch = Arena.ofAuto().allocateFrom(ValueLayout.JAVA_LONG, value);
        Memory memory = Memory.flat(engine.platform.host(), 0, scratch.address(), Long.BYTES, scratch);
        RunCursor here = Runs.flat(memory, 0, Long.BYTES).cursor(0);
        RunCursor there = own.runs(Long.BYTES).cursor(0);
        inUse = true;
        RunPairs pairs = write ? new RunPairs(here, there, Long.BYTES) : new RunPairs(there, here, Long.BYTES);
        var _ = own.region.memory.device().copy(pairs, new Completion() {
            @Override
            public void failed(String cause) {
                engine.monitor.run(() -> stagingFailed(cause));
            }

            @Override
            public void stopped() {
                engine.monitor.run(() -> {
                    inUse = false;
                    if (route.isClosed()) {
                        abandon();
                    } else {
                        then.accept(scratch.get(ValueLayout.JAVA_LONG, 0));
                    }
                });
            }
        });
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
    public Link link() {
        return route.link;
    }

    @Override
    public void stagingFailed(String cause) {
        route.close("its probe failed: " + cause, false);
    }
}
