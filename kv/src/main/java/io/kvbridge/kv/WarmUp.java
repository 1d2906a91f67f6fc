package io.kvbridge.kv;

import io.kvbridge.Bridge;
import io.kvbridge.Gate;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Takes the rendezvous through its usual steps between two tiny caches, on bridges of its own. */
final class WarmUp {
    /** Left to itself, a bridge would move copies this small over the ring alone. */
    private static final List<String> PATHS = List.of("local/ring", "local/cma", "tcp");

    private static final int ROUNDS_PER_PATH = 3;
    private static final int BLOCKS = 16;
    /** Enough that TCP sends from the blocks themselves, as it does for a real model. */
    private static final int HEAD_BYTES = 4096;

    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private WarmUp() {}

    /** Returns the paths that carried a prompt. */
    static Set<String> run() throws IOException {
        Settings settings =
                Settings.defaults().secret(UUID.randomUUID().toString()).paths("local", "tcp");
        Set<String> warmed = new HashSet<>();
        try (Bridge prefill = Bridge.start(settings.listen("127.0.0.1:0"));
                Bridge decode = Bridge.start(settings)) {
            KvCache from = cache(prefill, 16);
            KvCache to = cache(decode, 8);
            try (PromptServer server = PromptServer.start(from)) {
                PromptClient client = PromptClient.of(to, List.of("127.0.0.1"));
                for (String path : PATHS) {
                    for (int round = 0; round < ROUNDS_PER_PATH; round++) {
                        if (!handOver(server, from, client.requirePath(path), round % 2 == 0)) {
                            break;
                        }
                        warmed.add(path);
                    }
                }
            }
        }
        return warmed;
    }

    /** False if this machine lacks the client's path. The prompt then stays parked until the server closes. */
    private static boolean handOver(PromptServer server, KvCache from, PromptClient client, boolean gated)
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
                if (event.outcome().reason().equals(Reason.NO_PATH)) {
                    if (event.settled()) {
                        return false;
                    }
                } else if (!event.outcome().succeeded()) {
                    throw new IOException("a handoff to warm up failed: " + event.outcome());
                }
            }
        }
        return true;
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
