package io.kvbridge.cli.handoff;

import io.kvbridge.Bridge;
import io.kvbridge.Pool;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.LayerKind;
import io.kvbridge.kv.Shard;
import io.kvbridge.kv.Slots;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;

/** One tensor-parallel rank of a side: a cache whose pools are checked. */
final class Rank {
    private final Shard shard;
    private final Map<LayerKind, MarkedPool> pools = new LinkedHashMap<>();
    private final KvCache cache;

    /** @param allocator makes the pool of a kind */
    Rank(Bridge bridge, Shard shard, boolean byValue, Function<LayerKind, Pool> allocator) {
        this.shard = shard;
        Map<LayerKind, Pool> plain = new HashMap<>();
        for (LayerKind kind : shard.kinds()) {
            Pool pool = allocator.apply(kind);
            plain.put(kind, pool);
            pools.put(
                    kind,
                    new MarkedPool(pool, byValue ? new ValuePattern(shard, kind) : new ShardPattern(shard, kind)));
        }
        cache = KvCache.of(bridge, shard, plain);
    }

    Collection<MarkedPool> pools() {
        return pools.values();
    }

    Slots claim(Chunk chunk) {
        Map<LayerKind, int[]> blocks = new HashMap<>();
        pools.forEach((kind, pool) -> blocks.put(kind, pool.lend(shard.blocks(kind, chunk.tokens()), chunk)));
        return cache.claim(chunk.tokens(), blocks);
    }

    /** Writes what prefill had left of a layer. */
    void finishLayer(int layer) {
        pools.values().forEach(pool -> pool.finishLayer(layer));
    }
}
