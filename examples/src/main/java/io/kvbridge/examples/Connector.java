package io.kvbridge.examples;

import io.kvbridge.Bridge;
import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.kv.Arrival;
import io.kvbridge.kv.CacheLayout;
import io.kvbridge.kv.CachedPrefix;
import io.kvbridge.kv.Handoff;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.LayerKind;
import io.kvbridge.kv.LoadOrRecompute;
import io.kvbridge.kv.ModelGeometry;
import io.kvbridge.kv.Parallelism;
import io.kvbridge.kv.Shard;
import io.kvbridge.kv.Slots;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The steps of the connector guide: two prefill ranks hand prompts to one decode rank. In an engine each rank has a
 * process and a bridge of its own, and the tickets travel as text on the engine's channel.
 */
public final class Connector {
    private static final String CONFIG = """
            {"num_hidden_layers": 4, "hidden_size": 512, "num_attention_heads": 8, "num_key_value_heads": 4,
             "torch_dtype": "bfloat16"}
            """;
    private static final int BLOCKS = 32;
    private static final int TOKENS = 100;

    private final Options options = Options.defaults();
    private final CacheLayout layout;
    private final Handoff handoff;
    private final List<KvCache> prefillRanks = new ArrayList<>();
    private final KvCache cache;

    private Connector(Bridge prefillBridge, Bridge decodeBridge, Arena memory, String configJson) {
        ModelGeometry model = ModelGeometry.parse(configJson).withCacheType("fp8");
        layout = CacheLayout.of(model, 16).keysAndValuesTogether().headsOutermost();

        Parallelism prefill = Parallelism.tensor(2);
        Parallelism decode = Parallelism.tensor(1);
        handoff = Handoff.between(layout, prefill, decode);

        for (int rank = 0; rank < prefill.ranks(); rank++) {
            prefillRanks.add(adopt(prefillBridge, memory, prefill, rank));
        }
        cache = adopt(decodeBridge, memory, decode, 0);
    }

    @SuppressWarnings("MustBeClosedChecker") // the memory may be freed only if the bridges end healthy
    public static void main(String[] arguments) throws IOException {
        Arena memory = Arena.ofShared();
        Bridge prefill = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
        Bridge decode = Bridge.start(Settings.defaults());
        try (prefill;
                decode) {
            Connector connector = new Connector(prefill, decode, memory, CONFIG);
            System.out.println("whole: " + connector.whole());
            System.out.println("layer-wise: " + connector.layerwise());
            System.out.println("after a cached prefix: " + connector.afterPrefix(new int[] {20, 21, 22}));
            System.out.println(
                    "too late: " + connector.fromStalledPrefill(Duration.ofMillis(100), new CompletableFuture<>()));
            System.out.println("client gone: "
                    + connector.fromStalledPrefill(Duration.ofMinutes(1), CompletableFuture.completedFuture(null)));
            System.out.println("turned down: " + connector.turnDown(decode));
            System.out.println("load 8,192 tokens: "
                    + connector.shouldLoad(decode, prefill.address().orElseThrow()));
        }
        if (prefill.healthy() && decode.healthy()) {
            memory.close();
        }
    }

    private KvCache adopt(Bridge bridge, Arena memory, Parallelism parallelism, int rank) {
        List<MemorySegment> layerBuffers = engineBuffers(memory, layout.shard(parallelism, rank));
        Shard shard = layout.shard(parallelism, rank);
        Pool pool = bridge.adopt(BLOCKS, shard.planes(LayerKind.FULL, BLOCKS, layerBuffers));
        KvCache cache = KvCache.of(bridge, shard, Map.of(LayerKind.FULL, pool));
        return cache;
    }

    private static List<MemorySegment> engineBuffers(Arena memory, Shard shard) {
        return shard.layers(LayerKind.FULL).stream()
                .map(_ -> memory.allocate(BLOCKS * 2 * shard.blockBytes(LayerKind.FULL), 64))
                .toList();
    }

    private Outcome whole() {
        Map<Integer, Ticket> tickets = new HashMap<>();
        int[] blockIds = {3, 1, 4, 15, 9, 2, 6};
        for (KvCache cache : prefillRanks) {
            try (Slots prompt = cache.claim(TOKENS, Map.of(LayerKind.FULL, blockIds))) {
                var _ = prompt.released().thenRun(() -> free(blockIds));
                handoff.grantRead(prompt, options)
                        .ifPresent(grant -> tickets.put(cache.shard().rank(), grant.ticket()));
            }
        }
        try (Slots slots = cache.reserve(TOKENS).orElseThrow()) {
            Outcome outcome = handoff.read(tickets, slots, options).await();
            if (!outcome.succeeded()) {
                recompute(outcome);
            }
            return outcome;
        }
    }

    private Outcome layerwise() {
        int layers = layout.model().layers().size();
        List<CompletableFuture<Void>> computed =
                Stream.generate(CompletableFuture<Void>::new).limit(layers).toList();
        Map<Integer, Ticket> tickets = grant(prompt -> {
            Slots gated = prompt.layerwise(layer -> Gate.of(computed.get(layer)));
            return handoff.grantRead(gated, options);
        });
        try (Slots slots = cache.reserve(TOKENS).orElseThrow()) {
            Arrival arrival = handoff.read(tickets, slots, options);
            for (int layer = 0; layer < layers; layer++) {
                computed.get(layer).complete(null);
                arrival.layer(layer).await();
            }
            return arrival.await();
        }
    }

    private Outcome afterPrefix(int[] cachedBlockIds) {
        try (Slots slots =
                cache.reserve(TOKENS, CachedPrefix.resident(cachedBlockIds)).orElseThrow()) {
            int skip = slots.skippedTokens(); // only now may prefill be told
            var tickets = grant(prompt -> handoff.grantRead(prompt.skipping(skip), options));
            return handoff.read(tickets, slots, options).await();
        }
    }

    private Outcome fromStalledPrefill(Duration timeout, CompletableFuture<?> clientGone) {
        CompletableFuture<Void> stalled = new CompletableFuture<>();
        var tickets = grant(prompt -> handoff.grantRead(prompt.layerwise(_ -> Gate.of(stalled)), options));
        try (Slots slots = cache.reserve(TOKENS).orElseThrow()) {
            Arrival arrival = handoff.read(tickets, slots, Options.within(timeout));
            var _ = clientGone.thenRun(arrival::cancel);
            return arrival.await();
        } finally {
            stalled.cancel(false); // prefill's blocks stay held until its gates have opened or failed
        }
    }

    private Outcome turnDown(Bridge bridge) {
        try (Slots prompt = prefillRanks.getFirst().reserve(TOKENS).orElseThrow()) {
            Grant grant = handoff.grantRead(prompt, options).orElseThrow();
            Ticket ticket = grant.ticket();
            bridge.open(ticket, options).close();
            return grant.await();
        }
    }

    private boolean shouldLoad(Bridge bridge, String prefillAddress) {
        LoadOrRecompute question = LoadOrRecompute.of(layout.model(), 8192, 400);
        return question.shouldLoad(bridge, prefillAddress, 12.5);
    }

    /** Stands for the round trip in which decode asks every prefill rank for its ticket. */
    private Map<Integer, Ticket> grant(Function<Slots, Optional<Grant>> onEachRank) {
        Map<Integer, Ticket> tickets = new HashMap<>();
        for (KvCache rank : prefillRanks) {
            try (Slots prompt = rank.reserve(TOKENS).orElseThrow()) {
                onEachRank
                        .apply(prompt)
                        .ifPresent(grant -> tickets.put(rank.shard().rank(), grant.ticket()));
            }
        }
        return tickets;
    }

    private static void free(int[] blockIds) {
        System.out.println("prefill may reuse " + Arrays.toString(blockIds));
    }

    private static void recompute(Outcome outcome) {
        System.out.println("decode computes the prompt itself: " + outcome.detail());
    }
}
