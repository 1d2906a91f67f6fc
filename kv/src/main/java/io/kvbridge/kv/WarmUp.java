package io.kvbridge.kv;

import io.kvbridge.Bridge;
import io.kvbridge.Gate;
import io.kvbridge.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Takes the rendezvous through its usual steps between two tiny caches, on bridges of its own. */
final class WarmUp {
    private static final int ROUNDS = 8;
    private static final int BLOCKS = 16;
    private static final int HEAD_BYTES = 256;
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private WarmUp() {}

    static void run() throws IOException {
        Settings settings =
                Settings.defaults().secret(UUID.randomUUID().toString()).paths("local", "tcp");
        try (Bridge prefill = Bridge.start(settings.listen("127.0.0.1:0"));
                Bridge decode = Bridge.start(settings)) {
            KvCache from = cache(prefill, 16);
            KvCache to = cache(decode, 8);
            try (PromptServer server = PromptServer.start(from)) {
                PromptClient client = PromptClient.of(to, List.of("127.0.0.1"));
                for (int round = 0; round < ROUNDS; round++) {
                    handOver(server, from, client, round % 2 == 0);
                }
            }
        }
    }

    private static void handOver(PromptServer server, KvCache from, PromptClient client, boolean gated)
            throws IOException {
        int[] tokens = new int[100];
        int[] table = IntStream.range(0, BLOCKS).toArray();
        PromptKey key = PromptKey.random(tokens);
        CompletionQueue queue = new CompletionQueue();
        try (Slots prompt = from.claim(tokens.length, table);
                Slots slots = client.cache.claim(tokens.length, table)) {
            Gate open = Gate.of(CompletableFuture.completedFuture(true));
            queue.watch(0, server.park(key, gated ? prompt.layerwise(_ -> open) : prompt, TIMEOUT));
            queue.watch(
                    1,
                    client.prompt(from.bridge.address().stream().toList(), key).fetch(slots, TIMEOUT));
        }
        while (queue.pending() > 0 && !Thread.currentThread().isInterrupted()) {
            for (CompletionQueue.Event event : queue.poll(TIMEOUT)) {
                if (!event.outcome().succeeded()) {
                    throw new IOException("a handoff to warm up failed: " + event.outcome());
                }
            }
        }
    }

    private static KvCache cache(Bridge bridge, int blockTokens) {
        long blockBytes = 2L * HEAD_BYTES * blockTokens;
        MemorySegment memory = Arena.ofAuto().allocate(BLOCKS * blockBytes);
        CacheTensor tensor = CacheTensor.in(memory, 0)
                .type("byte", 1)
                .layers(0)
                .axis("block", BLOCKS, blockBytes)
                .axis("token", blockTokens, 2 * HEAD_BYTES)
                .axis("kv", 2, HEAD_BYTES)
                .axis("value", HEAD_BYTES, 1);
        return KvCache.adopt(
                bridge, CacheDescription.of("warm-up", List.of(CacheGroup.full(blockTokens, List.of(tensor)))));
    }
}
