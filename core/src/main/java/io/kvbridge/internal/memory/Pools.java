package io.kvbridge.internal.memory;

import io.kvbridge.Pool;
import io.kvbridge.internal.device.PlaneOverlap;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Refusals;
import io.kvbridge.internal.lock.Workers;
import io.kvbridge.internal.observe.Outline;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.random.RandomGenerator;

/** A bridge's pools and staging memory. */
public final class Pools {
    public final Device host;
    public final Stagings stagings;
    final Operations operations;
    final Monitor monitor;
    final Workers workers;
    private final RandomGenerator random;
    private final Set<PoolImpl> all = new LinkedHashSet<>();

    public Pools(Operations operations, Workers workers, Device host, RandomGenerator random, Tuning tuning) {
        this.operations = operations;
        this.workers = workers;
        this.host = host;
        this.random = random;
        monitor = operations.monitor;
        stagings = new Stagings(this, tuning);
    }

    /** See {@link Memory#generation}. */
    long newGeneration() {
        return random.nextLong();
    }

    /** Lists a new pool, unless it is the caller's memory and shares bytes with another. */
    Pool add(PoolImpl pool, boolean adopted) {
        return operations.start(() -> {
            if (adopted && all.stream().anyMatch(other -> overlap(other.region.memory, pool.region.memory))) {
                throw Refusals.wrongArgument("the planes share bytes with another pool; retire that one first");
            }
            all.add(pool);
            CopyWarmUp.startFor(this, pool.region.memory);
            return pool;
        });
    }

    private static boolean overlap(Memory one, Memory other) {
        return one.device().kind().equals(other.device().kind())
                && one.device().index() == other.device().index()
                && PlaneOverlap.among(List.of(one, other));
    }

    void remove(PoolImpl pool) {
        all.remove(pool);
    }

    public boolean closing() {
        return operations.closing();
    }

    /** The GPUs with a pool that is not retiring. */
    public List<Device> gpusInUse() {
        return all.stream()
                .filter(pool -> !pool.retiring() && !pool.region.memory.onHost())
                .map(pool -> pool.region.memory.device())
                .toList();
    }

    /** Starts to retire every pool, and the staging memory. */
    public void retireAll() {
        List.copyOf(all).forEach(PoolImpl::beginRetiring);
        var _ = Retirement.start(operations, "the staging memory", stagings.remove(_ -> true));
    }

    public long quarantinedBlocks() {
        return operations.healthy()
                ? 0
                : all.stream().mapToLong(PoolImpl::quarantinedBlocks).sum();
    }

    public void describe(Outline out) {
        out.list(0, "pools", List.copyOf(all), new PoolDump(out)::pool);
    }
}
