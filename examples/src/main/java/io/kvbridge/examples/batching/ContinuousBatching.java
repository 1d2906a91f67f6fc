package io.kvbridge.examples.batching;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;

/**
 * A prefill scheduler and a decode scheduler with different block sizes, and the router between them. Decode has too few
 * blocks for its requests, so it preempts. One client leaves, and prefill loses one prompt. Every text that is finished
 * must equal that of one engine alone. In production each scheduler has a process of its own.
 */
public final class ContinuousBatching {
    private static final int[] PROMPT_TOKENS = {47, 39, 30, 61, 5, 23};
    private static final long LEAVES_WHILE_LOADING = 2;
    private static final long LOST_BY_PREFILL = 4;

    private ContinuousBatching() {}

    public static void main(String[] arguments) throws IOException {
        PagedCache prefillMemory = new PagedCache(32, 16);
        PagedCache decodeMemory = new PagedCache(11, 8);
        try (Bridge prefillBridge = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Bridge decodeBridge = Bridge.start(Settings.defaults());
                PrefillScheduler prefill = new PrefillScheduler(prefillBridge, prefillMemory)) {
            DecodeScheduler decode = new DecodeScheduler(decodeBridge, decodeMemory, List.of("127.0.0.1"));
            List<String> prefillRanks = List.of(prefillBridge.address().orElseThrow());
            LongConsumer route = id -> decode.submit(id, prompt(id), prefillRanks, prefill.submit(id, prompt(id)));

            route.accept(LEAVES_WHILE_LOADING);
            prefill.step();
            decode.step(Duration.ZERO);
            decode.abort(LEAVES_WHILE_LOADING);
            runUntilIdle(prefill, decode);

            LongStream.range(0, PROMPT_TOKENS.length)
                    .filter(id -> id != LEAVES_WHILE_LOADING)
                    .forEach(route);
            prefill.abort(LOST_BY_PREFILL);
            runUntilIdle(prefill, decode);

            decode.finished.forEach((id, text) -> System.out.println(
                    "request " + id + " has the " + (text.equals(alone(id)) ? "right" : "wrong") + " text"));
            System.out.println((prefillMemory.usedBlocks() + decodeMemory.usedBlocks()) + " blocks are still in use");
        }
    }

    private static void runUntilIdle(PrefillScheduler prefill, DecodeScheduler decode) {
        while (prefill.busy() || decode.busy()) {
            prefill.step();
            decode.step(Duration.ofMillis(1));
        }
    }

    private static List<Integer> prompt(long id) {
        return new Random(id).ints(PROMPT_TOKENS[(int) id], 0, 50_021).boxed().toList();
    }

    private static List<Integer> alone(long id) {
        PagedCache memory = new PagedCache(8, 16);
        List<Integer> tokens = new ArrayList<>(prompt(id));
        List<Integer> table = new ArrayList<>();
        memory.grow(table, tokens.size() + DecodeScheduler.NEW_TOKENS);
        memory.compute(table, tokens, 0, tokens.size());
        for (int count = 0; count < DecodeScheduler.NEW_TOKENS; count++) {
            memory.generate(table, tokens);
        }
        return tokens;
    }
}
