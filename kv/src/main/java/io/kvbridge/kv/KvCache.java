package io.kvbridge.kv;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Lease;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One rank's pools, one for each kind of layer in its shard. The pools stay the bridge's: retire them there. Immutable.
 *
 * <p>If the engine has a block allocator of its own, use {@link #claim}, or {@link #reserve(int) reserve} after
 * {@link #allocatingWith}. Otherwise {@code reserve} picks any block that no lease holds, even one that the engine is
 * using.
 */
public final class KvCache {
    private final Shard shard;
    private final Map<LayerKind, Pool> pools;
    final Bridge bridge;
    final Allocator allocator;

    /**
     * Where a request's fresh blocks come from. The engine implements it, and it is called on the thread that reserves, so by several at once if several do.
     */
    @FunctionalInterface
    public interface Allocator {
        /**
         * A lease on this many blocks of the kind's pool that nothing else uses; empty if there are too few. The slots
         * take the lease over and close it. An engine frees the blocks once the lease is {@linkplain Lease#released released}.
         */
        Optional<Lease> take(LayerKind kind, int blocks);
    }

    private KvCache(Bridge bridge, Shard shard, Map<LayerKind, Pool> pools, Allocator allocator) {
        this.bridge = bridge;
        this.shard = shard;
        this.pools = pools;
        this.allocator = allocator;
    }

    /**
     * A cache of the bridge's pools, usually adopted from {@link Shard#planes}.
     *
     * @throws IllegalArgumentException if a kind has no pool, or a pool's shape is not the shard's
     */
    public static KvCache of(Bridge bridge, Shard shard, Map<LayerKind, Pool> pools) {
        Map<LayerKind, Pool> own = Map.copyOf(pools);
        if (!own.keySet().equals(Set.copyOf(shard.kinds()))) {
            throw new IllegalArgumentException(
                    shard + " needs pools for " + shard.kinds() + " layers, but got them for " + own.keySet());
        }
        if (Set.copyOf(own.values()).size() != own.size()) {
            throw new IllegalArgumentException("each kind of layer needs a pool of its own");
        }
        own.forEach((kind, pool) -> {
            long blockBytes = shard.blockBytes(kind);
            if (pool.planes().size() != shard.planeCount(kind)
                    || pool.planes().stream().anyMatch(plane -> plane.blockBytes() != blockBytes)) {
                throw new IllegalArgumentException("the " + kind + " pool of " + shard + " needs "
                        + shard.planeCount(kind) + " planes with blocks of " + blockBytes + " bytes, but has "
                        + pool.planes().size() + " with blocks of "
                        + pool.planes().stream()
                                .map(Plane::blockBytes)
                                .distinct()
                                .toList());
            }
        });
        return new KvCache(
                bridge,
                shard,
                own,
                (kind, blocks) -> Objects.requireNonNull(own.get(kind)).lease(blocks));
    }

    /**
     * Allocates host pools that hold up to {@code requests} prompts at once, of {@code blocks} blocks in all. It blocks
     * as {@link Bridge#allocate(int, long, int)} does, and the bridge owns the memory.
     */
    public static KvCache allocate(Bridge bridge, Shard shard, int blocks, int requests) {
        return allocatePools(bridge, null, shard, blocks, requests);
    }

    /** As {@link #allocate(Bridge, Shard, int, int)}, on a GPU. */
    public static KvCache allocate(Bridge bridge, Gpu gpu, Shard shard, int blocks, int requests) {
        return allocatePools(bridge, gpu, shard, blocks, requests);
    }

    private static KvCache allocatePools(Bridge bridge, @Nullable Gpu gpu, Shard shard, int blocks, int requests) {
        if (blocks < 1 || requests < 1) {
            throw new IllegalArgumentException("a cache needs room for at least one block and one request, but got "
                    + blocks + " and " + requests);
        }
        CacheLayout layout = shard.layout();
        long windowBlocks = Math.ceilDiv(layout.model().slidingWindow() - 1L, layout.blockTokens()) + 1;
        Map<LayerKind, Pool> pools = new HashMap<>();
        try {
            for (LayerKind kind : shard.kinds()) {
                int count = kind == LayerKind.RECURRENT
                        ? requests
                        : kind == LayerKind.SLIDING ? (int) Math.min(blocks, windowBlocks * requests) : blocks;
                pools.put(
                        kind,
                        gpu == null
                                ? bridge.allocate(shard.planeCount(kind), shard.blockBytes(kind), count)
                                : bridge.allocate(gpu, shard.planeCount(kind), shard.blockBytes(kind), count));
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            pools.values().forEach(Pool::retire);
            throw e;
        }
        return of(bridge, shard, pools);
    }

    /** The same pools, with the engine's allocator choosing fresh blocks in place of {@link Pool#lease}. */
    public KvCache allocatingWith(Allocator engine) {
        return new KvCache(bridge, shard, pools, engine);
    }

    /** The part of the model's cache that the pools hold. */
    public Shard shard() {
        return shard;
    }

    /** The pool of one of the shard's {@link Shard#kinds}. */
    public Pool pool(LayerKind kind) {
        Pool pool = pools.get(kind);
        if (pool == null) {
            throw new IllegalArgumentException(shard + " has no pool for " + kind + " layers");
        }
        return pool;
    }

    /** Holds fresh blocks of every kind for a prompt; empty, and holding nothing, if a pool has too few. */
    public Optional<Slots> reserve(int tokens) {
        return reserve(tokens, CachedPrefix.resident());
    }

    /**
     * Holds every slot for a prompt that begins with blocks which this rank has, and starts to restore those in
     * another tier. The result's {@link Slots#skippedTokens} is what prefill may be told. It is less than the prefix if
     * some of that could not be held or restored, and never covers a block that the prompt only partly fills.
     *
     * @return empty, and holding nothing, if a pool has too few blocks for the prompt itself
     */
    public Optional<Slots> reserve(int tokens, CachedPrefix prefix) {
        return new Reservation(this, tokens).make(prefix);
    }

    /**
     * Holds the blocks that the engine has chosen for a prompt, in token order: {@link CacheLayout#blocks} of each kind.
     *
     * @throws io.kvbridge.ConflictException as {@link Pool#claim} does; nothing is then held
     */
    public Slots claim(int tokens, Map<LayerKind, int[]> blocks) {
        return new Reservation(this, tokens).claim(blocks);
    }
}
