package io.kvbridge.examples;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.kv.CacheLayout;
import io.kvbridge.kv.EntryLayout;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.ModelGeometry;
import io.kvbridge.kv.Parallelism;
import io.kvbridge.kv.Slots;
import io.kvbridge.store.Batch;
import io.kvbridge.store.Keys;
import io.kvbridge.store.Members;
import io.kvbridge.store.Namespace;
import io.kvbridge.store.NodeSettings;
import io.kvbridge.store.Prefix;
import io.kvbridge.store.StoreClient;
import io.kvbridge.store.StoreNode;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Two engines and a node of the store, in one JVM. The second engine has another block size and order, and loads
 * what the first computed.
 */
public final class SharedPrefix {
    private static final Duration TIMEOUT = Duration.ofSeconds(20);
    private static final ModelGeometry MODEL = ModelGeometry.parse("""
            {"model_type": "llama", "num_hidden_layers": 4, "hidden_size": 256, "num_attention_heads": 4, "dtype": "bfloat16"}
            """);

    private final StoreClient store;
    private final KvCache cache;
    private final Namespace namespace;

    private SharedPrefix(Bridge bridge, String address, CacheLayout layout) {
        cache = KvCache.allocate(bridge, layout.shard(Parallelism.tensor(1), 0), 64, 1);
        store = StoreClient.of(bridge, Members.of(address));
        EntryLayout entries = EntryLayout.of(List.of(cache.shape()), 16); // tokens in an entry
        namespace = Namespace.of(entries).revision("2026-12-01").tenant("chat");
    }

    public static void main(String[] arguments) throws IOException {
        try (Bridge served = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                StoreNode _ = StoreNode.start(served, NodeSettings.memory(64 << 20));
                Bridge engines = Bridge.start(Settings.defaults())) {
            String address = served.address().orElseThrow();
            new SharedPrefix(engines, address, CacheLayout.of(MODEL, 16))
                    .serve(IntStream.range(0, 100).toArray());
            new SharedPrefix(engines, address, CacheLayout.of(MODEL, 8).headsOutermost())
                    .serve(IntStream.range(0, 150).toArray());
        }
    }

    private void serve(int[] tokens) {
        Keys keys = namespace.keys(tokens);
        try (Slots slots = cache.reserve(tokens.length).orElseThrow()) {
            int loaded = 0;
            try (Prefix prefix = store.lookup(keys, TIMEOUT)) {
                prefix.await();
                if (prefix.tokens() > 0) {
                    Batch get = store.get(keys, slots.chunk(0, prefix.tokens()), TIMEOUT);
                    loaded = get.await().succeeded() ? prefix.tokens() : 0;
                }
            }
            compute(loaded, tokens.length);
            store.put(keys, slots.skipping(loaded), TIMEOUT).await();
        }
    }

    private static void compute(int loaded, int tokens) {
        System.out.println("loaded " + loaded + " tokens, and computed " + (tokens - loaded));
    }
}
