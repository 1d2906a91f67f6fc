package io.kvbridge.embed;

import io.kvbridge.Gate;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.Slots;
import java.util.Arrays;
import java.util.Map;

/** Entries for an engine's cache, and for the slots that a request holds in it. */
final class CacheEntries {
    private CacheEntries() {}

    static long warmUp() {
        return Pending.addRunning("kvbridge-warm-up", () -> {
            KvCache.warmUp();
            return true;
        });
    }

    static long cacheAdopt(long bridge, long description) {
        return Handles.add(KvCache.adopt(
                BridgeEntries.bridge(bridge), CacheJson.description(Arguments.fields(description, "the cache"))));
    }

    static long cachePool(long cache, long index) {
        return Handles.add(cache(cache).pools().get(Arguments.toInt(index, "a pool's index")));
    }

    static long cacheShape(long cache) {
        return Handles.add(cache(cache).shape().encode());
    }

    static long cacheClaim(long cache, long tokens, long blocks, long lengths, long groups) {
        int[] sizes = Arguments.ints(lengths, groups);
        if (Arrays.stream(sizes).anyMatch(size -> size < 0)) {
            throw new IllegalArgumentException("a block table cannot have a negative length");
        }
        int[] all = Arguments.ints(blocks, Arrays.stream(sizes).asLongStream().sum());
        int[][] tables = new int[sizes.length][];
        for (int group = 0, start = 0; group < sizes.length; start += sizes[group], group++) {
            tables[group] = Arrays.copyOfRange(all, start, start + sizes[group]);
        }
        return Handles.add(cache(cache).claim(tokens(tokens), tables));
    }

    static long slotsSkipping(long slots, long tokens) {
        return Handles.add(slots(slots).skipping(tokens(tokens)));
    }

    static long slotsChunk(long slots, long from, long to) {
        return Handles.add(slots(slots).chunk(tokens(from), tokens(to)));
    }

    static long slotsAfter(long slots, long handle) {
        Gate gate = HostGate.gate(handle);
        return Handles.add(slots(slots).layerwise(_ -> gate));
    }

    static long slotsLayerwise(long slots, long pairs, long count) {
        Map<Integer, Gate> gates = Arguments.numbered(pairs, count, HostGate::gate);
        return Handles.add(slots(slots).layerwise(layer -> {
            Gate gate = gates.get(layer);
            if (gate == null) {
                throw new IllegalArgumentException("the layer " + layer + " has no gate");
            }
            return gate;
        }));
    }

    static long slotsLease(long slots, long group) {
        return Handles.add(slots(slots).lease(Arguments.toInt(group, "a group's index")));
    }

    static long slotsReleased(long slots) {
        return Pending.add(slots(slots).released());
    }

    static long slotsRestore(long slots, long stored, long options) {
        return Pending.add(slots(slots).restoreFrom(slots(stored), Arguments.options(options)));
    }

    static KvCache cache(long handle) {
        return Handles.get(handle, KvCache.class);
    }

    static Slots slots(long handle) {
        return Handles.get(handle, Slots.class);
    }

    static int tokens(long count) {
        return Arguments.toInt(count, "a number of tokens");
    }
}
