package io.kvbridge.internal.memory;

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
import io.kvbridge.internal.lock.Refusals;
import io.kvbridge.internal.observe.Outline;
import io.kvbridge.internal.op.Accessor;
import io.kvbridge.internal.op.Signal;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A region of memory and its ledger. */
final class PoolImpl implements Pool {
    final Pools pools;
    final Region region;
    final Ledger<Accessor> ledger;
    final long[] blockBytes;
    private final List<PlaneAt> planes;
    private final @Nullable Backing backing;
    private @Nullable Retirement retirement;
    private boolean retiring;

    PoolImpl(Pools pools, Region region, List<PlaneAt> planes, Device.@Nullable Allocation allocation) {
        this.pools = pools;
        this.region = region;
        this.planes = planes;
        ledger = new Ledger<>(region.memory.blocks());
        blockBytes = planes.stream().mapToLong(PlaneAt::blockBytes).toArray();
        backing = allocation != null && allocation.lazy() ? new Backing(this, allocation) : null;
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
        int[] picked = blocks > blockCount() ? null : new int[blocks];
        Signal<@Nullable Void> released = new Signal<>(pools.monitor);
        return pools.monitor.call(() -> {
            requireNotRetiring();
            Hold<Accessor> hold = picked == null ? null : ledger.pick(picked, () -> release(released));
            return hold == null ? Optional.empty() : Optional.of(leased(hold, released));
        });
    }

    @Override
    public Lease claim(int... blocks) {
        Indices named = Indices.of(blocks.clone(), blockCount(), "block");
        Signal<@Nullable Void> released = new Signal<>(pools.monitor);
        return pools.monitor.call(() -> {
            requireNotRetiring();
            try {
                return leased(ledger.claim(named, () -> release(released)), released);
            } catch (Refusal refusal) {
                throw new ConflictException(Result.describe(refusal));
            }
        });
    }

    private void requireNotRetiring() {
        if (retiring) {
            throw Refusals.wrongState("the pool has retired, or its bridge is closed");
        }
    }

    private Lease leased(Hold<Accessor> hold, Signal<@Nullable Void> released) {
        region.use();
        if (backing != null) {
            backing.leased(hold.blocks());
        }
        return new LeaseImpl(this, hold, released);
    }

    private void release(Signal<@Nullable Void> released) {
        released.set(null);
        region.endUse();
    }

    @Override
    public int heldBlocks() {
        return pools.monitor.read(ledger::heldBlocks);
    }

    @Override
    public boolean beingWritten(int block) {
        Indices named = Indices.of(new int[] {block}, blockCount(), "block");
        return pools.monitor.read(() -> ledger.beingWritten(named));
    }

    @Override
    public String dump(int block) {
        Objects.checkIndex(block, blockCount());
        return pools.monitor.read(() -> {
            Outline out = new Outline();
            new PoolDump(out).block(this, block);
            return out.toString();
        });
    }

    @Override
    public Operation retire() {
        return pools.monitor.call(this::beginRetiring);
    }

    Retirement beginRetiring() {
        if (retirement != null) {
            return retirement;
        }
        retiring = true;
        Result retired =
                pools.operations.closing() ? Result.BRIDGE_CLOSED : Result.failure(Reason.CLOSED, "the pool retired");
        for (Hold<Accessor> hold : ledger.holds()) {
            hold.close();
            hold.accesses().forEach(access -> access.owner().fail(retired));
        }
        List<Retirement.Withdrawable> regions = new ArrayList<>(List.of(region));
        Device device = region.memory.device();
        if (!region.memory.onHost() && !pools.gpusInUse().contains(device)) {
            // The caller may close the GPU next, so its staging memory goes with its last pool.
            regions.addAll(pools.stagings.remove(device::equals));
        }
        region.whenWithdrawn(() -> pools.remove(this));
        retirement = Retirement.start(pools.operations, toString(), regions);
        return retirement;
    }

    int quarantinedBlocks() {
        if (retirement != null && retirement.inQuarantine()) {
            return blockCount();
        }
        if (pools.monitor.hasStopped()) {
            return ledger.heldBlocks();
        }
        // A lease is released as a whole, so one quarantined access keeps all its blocks.
        return (int) ledger.holds().stream()
                .filter(hold -> hold.accesses().stream().anyMatch(Access::quarantined))
                .flatMapToInt(hold -> Arrays.stream(hold.blocks().toArray()))
                .distinct()
                .count();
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
