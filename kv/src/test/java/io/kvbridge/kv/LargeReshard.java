package io.kvbridge.kv;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.kvbridge.Bridge;
import io.kvbridge.Outcome;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import java.io.IOException;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * One decode rank of 8 takes its head of Llama 70B's 8,192 tokens from a prefill rank of 4: a run for each token of each
 * plane. Both ends are in this JVM, and share its heap. The argument is the head's dimension.
 */
final class LargeReshard {
    private static final int TOKENS = 8192;
    private static final int BLOCKS = TOKENS / 16;

    private LargeReshard() {}

    public static void main(String[] arguments) throws IOException {
        long run = 2 * Long.parseLong(arguments[0]);
        CacheLayout layout =
                CacheLayout.of(ModelGeometry.parse(Configs.dense(80, 8192, 64, 8, "'head_dim': " + arguments[0])), 16);
        Handoff handoff = Handoff.between(layout, Parallelism.tensor(4), Parallelism.tensor(8));
        try (Bridge prefill = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Bridge decode = Bridge.start(Settings.defaults())) {
            KvCache from = KvCache.allocate(prefill, layout.shard(Parallelism.tensor(4), 0), BLOCKS, 1);
            KvCache to = KvCache.allocate(decode, layout.shard(Parallelism.tensor(8), 1), BLOCKS, 1);
            Slots prompt = from.claim(
                    TOKENS, Map.of(LayerKind.FULL, IntStream.range(0, BLOCKS).toArray()));
            int[] backwards =
                    IntStream.range(0, BLOCKS).map(block -> BLOCKS - 1 - block).toArray();
            Slots slots = to.claim(TOKENS, Map.of(LayerKind.FULL, backwards));
            for (int index = 0; index < 160 * TOKENS; index++) {
                from.pool(LayerKind.FULL)
                        .block(index / TOKENS, index % TOKENS / 16)
                        .set(JAVA_LONG_UNALIGNED, (index % 16 * 2 + 1) * run, index + 1L);
            }
            Ticket ticket =
                    handoff.grantRead(prompt, Engine.PATIENT).orElseThrow().ticket();
            Outcome outcome =
                    handoff.read(Map.of(0, ticket), slots, Engine.PATIENT).await();
            long right = IntStream.range(0, 160 * TOKENS)
                    .filter(index -> to.pool(LayerKind.FULL)
                                    .block(index / TOKENS, backwards[index % TOKENS / 16])
                                    .get(JAVA_LONG_UNALIGNED, index % 16 * run)
                            == index + 1L)
                    .count();
            System.out.println(outcome + "; " + (outcome.succeeded() ? right : 0) + " runs are right");
        }
    }
}
