package io.kvbridge.kv;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Lease;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.kv.internal.RankShape;
import io.kvbridge.kv.internal.Route;
import io.kvbridge.kv.internal.Sources;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One rank's cache, as pools of a bridge. It is made from a description of the engine's tensors, or from a {@link Shard}
 * with one pool for each kind of layer. The pools belong to the bridge, and end when they retire or it closes.
 *
 * <p>If the engine has a block allocator of its own, use {@link #claim}, or {@link #reserve(int) reserve} after
 * {@link #allocatingWith}. Otherwise {@code reserve} picks any block that no lease holds, even one that the engine is
 * using.
 */
public final class KvCache {
    private static final int MAX_REMEMBERED_ROUTES = 64;

    final Bridge bridge;
    final RankShape shape;
    /** By group. The groups of a shard are its kinds. */
    final List<GroupMemory> memories;

    final Loading loading;
    private final @Nullable Shard shard;
    private final @Nullable Allocator allocator;
    private final Map<String, Route> localRoutes = new ConcurrentHashMap<>();

    /**
     * Where a request's fresh blocks come from. The engine implements it. It runs on the thread that reserves, so
     * several threads may call it at once.
     */
    @FunctionalInterface
    public interface Allocator {
        /**
         * A lease on this many blocks of the kind's pool that nothing else uses; empty if there are too few. The slots
         * take the lease over and close it. An engine frees the blocks once the lease is {@linkplain Lease#released released}.
         */
        Optional<Lease> take(LayerKind kind, int blocks);
    }

    private KvCache(
            Bridge bridge,
            RankShape shape,
            List<GroupMemory> memories,
            Loading loading,
            @Nullable Shard shard,
            @Nullable Allocator allocator) {
        this.bridge = bridge;
        this.shape = shape;
        this.memories = memories;
        this.loading = loading;
        this.shard = shard;
        this.allocator = allocator;
    }

    /**
     * Adopts an engine's tensors without copying them. The engine frees the memory, and only after all the
     * {@link #pools} have retired. It may block while a GPU's driver checks the pointers.
     *
     * @throws IllegalArgumentException naming the tensor, if the description is incomplete, reaches beyond an
     *     allocation, or puts two values in the same bytes
     */
    public static KvCache adopt(Bridge bridge, CacheDescription description) {
        Adoption adoption = new Adoption(description);
        RankShape shape = adoption.shape();
        return new KvCache(bridge, shape, adoption.adopt(bridge), new Loading(), null, null);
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
        List<GroupMemory> memories = shard.kinds().stream()
                .map(kind -> GroupMemory.allOf(Objects.requireNonNull(own.get(kind))))
                .toList();
        return new KvCache(bridge, shard.shape(), memories, new Loading(), shard, null);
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

    /**
     * Hands a few tiny prompts over in scratch memory, so that this JVM's first request has no classes to load. It takes
     * up to a second, and listens on a loopback port meanwhile, behind a random secret.
     *
     * @throws IOException if it cannot listen, or a handoff fails
     */
    public static void warmUp() throws IOException {
        WarmUp.run();
    }

    /** The same pools, with the engine's allocator choosing fresh blocks in place of {@link Pool#lease}. */
    public KvCache allocatingWith(Allocator engine) {
        return new KvCache(bridge, shape, memories, loading, shard(), engine);
    }

    /** Where each value lies in this rank's blocks, for a peer that makes a {@link Handoff}. */
    public CacheShape shape() {
        return new CacheShape(shape);
    }

    /** Every pool of the cache. Groups that share an allocation share a pool. */
    public List<Pool> pools() {
        return memories.stream().map(GroupMemory::pool).distinct().toList();
    }

    /**
     * The part of the model's cache that the pools hold.
     *
     * @throws IllegalStateException if the cache was made from a description; so do the methods that need a shard
     */
    public Shard shard() {
        if (shard == null) {
            throw new IllegalStateException("this cache was made from a description, so it has groups and no shard;"
                    + " claim blocks with one table for each group");
        }
        return shard;
    }

    /** The pool of one of the shard's {@link Shard#kinds}. */
    public Pool pool(LayerKind kind) {
        return memories.get(groupOf(kind)).pool();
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
     * Spare blocks at the end of a table are ignored.
     *
     * @throws io.kvbridge.ConflictException as {@link Pool#claim} does; nothing is then held
     */
    public Slots claim(int tokens, Map<LayerKind, int[]> blocks) {
        return new Reservation(this, tokens)
                .claim(
                        shard().kinds().stream()
                                .map(kind -> blocks.getOrDefault(kind, new int[0]))
                                .toList(),
                        false);
    }

    /**
     * Holds the blocks that the engine has chosen for a prompt. Each table counts from the prompt's first token. Its
     * entries before a window, and spare ones at its end, are ignored. The first entry of a state's table is the state.
     *
     * @param tables one for each group of the description, or for each of the shard's {@link Shard#kinds}
     * @throws io.kvbridge.ConflictException as {@link Pool#claim} does, or if a fetch is still loading a block; nothing
     *     is then held
     */
    public Slots claim(int tokens, int[]... tables) {
        return new Reservation(this, tokens).claim(List.of(tables), true);
    }

    boolean hasShard() {
        return shard != null;
    }

    boolean hasLayer(int layer) {
        return shard != null
                ? layer >= shard.firstLayer && layer < shard.endLayer
                : Arrays.binarySearch(shape.layers(), layer) >= 0;
    }

    int groupOf(LayerKind kind) {
        int group = shard().kinds().indexOf(kind);
        if (group < 0) {
            throw new IllegalArgumentException(shard + " has no " + kind + " layers");
        }
        return group;
    }

    Optional<Lease> take(LayerKind kind, int blocks) {
        return allocator == null ? pool(kind).lease(blocks) : allocator.take(kind, blocks);
    }

    /** How this cache is filled from another on the same rank. */
    Route routeFrom(RankShape stored) {
        if (localRoutes.size() > MAX_REMEMBERED_ROUTES) {
            localRoutes.clear();
        }
        return localRoutes.computeIfAbsent(
                stored.digest(),
                _ -> new Sources(List.of(stored)).into(shape).firstEntry().getValue());
    }
}
