package io.kvbridge.benchmarks;

import io.kvbridge.Bridge;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Settings;
import io.kvbridge.View;
import io.kvbridge.store.Keys;
import io.kvbridge.store.Members;
import io.kvbridge.store.Namespace;
import io.kvbridge.store.NodeSettings;
import io.kvbridge.store.Prefix;
import io.kvbridge.store.StoreClient;
import io.kvbridge.store.StoreNode;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;

/**
 * What calls cost on a full node of 100,000 tiny entries and on one of 10,000,000, and how much heap an entry
 * takes. The two take turns. Every put evicts as many entries as it adds.
 */
public final class StoreScale {
    private static final int ENTRY_BYTES = 16;
    private static final int PROMPT_ENTRIES = 250;
    private static final int ROUNDS = 12;
    private static final int CALLS_IN_ROUND = 500;
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final Namespace NAMESPACE = Namespace.of("scale", 1, ENTRY_BYTES);
    private static final List<String> CALLS = List.of("look-up", "get", "put");

    private final StoreClient client;
    private final View blocks;
    private final int keptPrompts;
    private final Random random = new Random(1);
    private final Map<String, List<Long>> nanos = new HashMap<>();
    private int prompts;

    private StoreScale(Bridge own, Bridge served, int entries) {
        long before = usedHeap();
        var _ = StoreNode.start(served, NodeSettings.memory((long) entries * ENTRY_BYTES));
        client = StoreClient.of(own, Members.of(served.address().orElseThrow()), TIMEOUT, Options.defaults());
        blocks = own.allocate(1, ENTRY_BYTES, PROMPT_ENTRIES)
                .lease(PROMPT_ENTRIES)
                .orElseThrow()
                .view();
        keptPrompts = entries / PROMPT_ENTRIES;
        while (prompts < keptPrompts * 1.05) {
            succeed(client.put(keys(prompts++), blocks, TIMEOUT));
        }
        System.out.printf(
                Locale.ROOT, "%,d entries: %d bytes of heap each%n", entries, (usedHeap() - before) / entries);
    }

    public static void main(String[] arguments) throws IOException {
        Settings listening = Settings.defaults().listen("127.0.0.1:0").option("spin-micros", "0");
        try (Bridge own = Bridge.start(Settings.defaults());
                Bridge first = Bridge.start(listening);
                Bridge second = Bridge.start(listening)) {
            StoreScale small = new StoreScale(own, first, 100_000);
            StoreScale large = new StoreScale(own, second, 10_000_000);
            for (int round = 0; round < ROUNDS; round++) {
                small.round(round >= ROUNDS / 3);
                large.round(round >= ROUNDS / 3);
            }
            for (String call : CALLS) {
                System.out.printf(
                        Locale.ROOT,
                        "%s of %d keys: %.0f us and %.0f us, which is %.2f times%n",
                        call,
                        PROMPT_ENTRIES,
                        small.medianMicros(call),
                        large.medianMicros(call),
                        large.medianMicros(call) / small.medianMicros(call));
            }
        }
    }

    /** It looks up prompts from the newer half, and times only those that hit whole. */
    private void round(boolean timed) {
        for (int call = 0; call < CALLS_IN_ROUND; call++) {
            Keys known = keys(prompts - 1 - random.nextInt(keptPrompts / 2));
            Keys fresh = keys(prompts++);
            long start = System.nanoTime();
            try (Prefix prefix = client.lookup(known, TIMEOUT)) {
                succeed(prefix);
                if (prefix.length() == PROMPT_ENTRIES && timed) {
                    start = record("look-up", start);
                    succeed(client.get(known, blocks, TIMEOUT));
                    record("get", start);
                }
            }
            start = System.nanoTime();
            succeed(client.put(fresh, blocks, TIMEOUT));
            if (timed) {
                record("put", start);
            }
        }
    }

    private long record(String call, long start) {
        long end = System.nanoTime();
        nanos.computeIfAbsent(call, _ -> new ArrayList<>()).add(end - start);
        return end;
    }

    private double medianMicros(String call) {
        List<Long> sorted =
                nanos.getOrDefault(call, List.of()).stream().sorted().toList();
        return sorted.get(sorted.size() / 2) / 1e3;
    }

    private static Keys keys(int prompt) {
        int[] tokens = new int[PROMPT_ENTRIES];
        tokens[0] = prompt;
        return NAMESPACE.keys(tokens);
    }

    private static void succeed(Operation call) {
        Outcome outcome = call.await();
        if (!outcome.succeeded()) {
            throw new IllegalStateException(outcome.toString());
        }
    }

    private static long usedHeap() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
