package io.kvbridge.internal.engine;

import io.kvbridge.ConflictException;
import io.kvbridge.Gpu;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Hold;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Ledger;
import io.kvbridge.fencing.Refusal;
import io.kvbridge.internal.device.PlaneAt;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A region of memory and its ledger. */
final class PoolImpl implements Pool {
    final Engine engine;
    final Region region;
    final Ledger ledger;
    final long[] blockBytes;
    private final List<PlaneAt> planes;
    private @Nullable Retirement retirement;
    private boolean retiring;

    PoolImpl(Engine engine, Region region, List<PlaneAt> planes) {
        this.engine = engine;
        this.region = region;
        this.planes = planes;
        ledger = new Ledger(region.memory.blocks());
        blockBytes = planes.stream().mapToLong(PlaneAt::blockBytes).toArray();
    }

    @Override
    public int blockCount() {
        return region.memory.blocks();
    }

    @Override
    public List<Plane> planes() {
        return Collections.unmodifiableList(planes);
    }

    @Override
    public Optional<Gpu> gpu() {
        return Optional.ofNullable(planes.getFirst().gpu());
    }

    @Override
    public MemorySegment block(int plane, int block) {
        Memory.Area area = planes.get(plane).area();
        MemorySegment segment = area.segment();
        if (segment == null || !region.memory.onHost()) {
            throw new IllegalStateException("the CPU cannot touch a GPU pool; use Bridge.copy, Gpu.read or Gpu.write");
        }
        return segment.asSlice(Objects.checkIndex(block, blockCount()) * area.strideBytes(), area.blockBytes());
    }

    @Override
    public Optional<Lease> lease(int blocks) {
        Limits.within(blocks, 0, Integer.MAX_VALUE, "the number of blocks to lease");
        return engine.monitor.call(() -> {
            Signal<@Nullable Void> released = newLease();
            return Optional.ofNullable(ledger.pick(blocks, () -> release(released)))
                    .map(hold -> leased(hold, released));
        });
    }

    @Override
    public Lease claim(int... blocks) {
        Indices named = Indices.of(blocks.clone(), blockCount(), "block");
        return engine.monitor.call(() -> {
            Signal<@Nullable Void> released = newLease();
            try {
                return leased(ledger.claim(named, () -> release(released)), released);
            } catch (Refusal refusal) {
                throw new ConflictException(Result.describe(refusal));
            }
        });
    }

    private Signal<@Nullable Void> newLease() {
        if (retiring) {
            throw new IllegalStateException("the pool has retired, or its bridge is closed");
        }
        return new Signal<>(engine.monitor);
    }

    private Lease leased(Hold hold, Signal<@Nullable Void> released) {
        region.use();
        return new LeaseImpl(this, hold, released);
    }

    private void release(Signal<@Nullable Void> released) {
        released.set(null);
        region.endUse();
    }

    @Override
    public int heldBlocks() {
        return engine.monitor.call(ledger::heldBlocks);
    }

    @Override
    public String dump(int block) {
        Objects.checkIndex(block, blockCount());
        return engine.monitor.call(() -> Dump.of(this, block));
    }

    @Override
    public Operation retire() {
        return engine.monitor.call(this::beginRetiring);
    }

    Retirement beginRetiring() {
        if (retirement != null) {
            return retirement;
        }
        retiring = true;
        Result retired = Result.failure(Reason.CLOSED, engine.closing() ? "the bridge closed" : "the pool retired");
        for (Hold hold : ledger.holds()) {
            hold.close();
            for (Access access : hold.accesses()) {
                if (access.owner() instanceof Op operation) {
                    operation.fail(retired);
                }
            }
        }
        List<Retirement.Withdrawable> regions = new ArrayList<>(List.of(region));
        Device device = region.memory.device();
        if (!region.memory.onHost() && engine.pools.stream().allMatch(pool -> pool.retiring || !pool.liesOn(device))) {
            // The caller may close the GPU next, so its staging memory goes with its last pool.
            regions.addAll(engine.stagings.remove(device::equals));
        }
        region.whenWithdrawn(() -> engine.pools.remove(this));
        retirement = new Retirement(engine, toString(), regions);
        return retirement;
    }

    boolean liesOn(Device device) {
        return region.memory.device().equals(device);
    }

    boolean retiring() {
        return retiring;
    }

    @Override
    public String toString() {
        return "a pool of " + blockCount() + " blocks x " + planes.size() + " planes in "
                + region.memory.device().kind() + " memory";
    }
}
