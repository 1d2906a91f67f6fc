package io.kvbridge.examples;

import io.kvbridge.Bridge;
import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Settings;
import io.kvbridge.kv.CacheLayout;
import io.kvbridge.kv.Handoff;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.LayerKind;
import io.kvbridge.kv.ModelGeometry;
import io.kvbridge.kv.Parallelism;
import io.kvbridge.kv.Slots;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Times how long after prefill's last layer decode has a usable cache, with and without a layer-wise handoff. Prefill's
 * compute is simulated by a delay for each layer. Both ends are in this JVM, so that they share a clock.
 *
 * <p>The arguments, all optional, are the path, the prompt's tokens, a layer's milliseconds and the rounds.
 */
public final class LayerwiseBenchmark {
    private static final String LLAMA_8B = """
            {"num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32, "num_key_value_heads": 8}
            """;
    private static final Options OPTIONS = Options.within(Duration.ofMinutes(5));
    private static final int WARM_UP_ROUNDS = 2;

    private final CacheLayout layout = CacheLayout.of(ModelGeometry.parse(LLAMA_8B), 16);
    private final Handoff handoff = Handoff.between(layout, Parallelism.tensor(1), Parallelism.tensor(1));
    private final Duration layerTime;
    private final Slots prompt;
    private final Slots slots;
    private byte marker;

    private LayerwiseBenchmark(Bridge prefill, Bridge decode, int tokens, Duration layerTime) {
        this.layerTime = layerTime;
        prompt = shuffledSlots(prefill, tokens, 1);
        slots = shuffledSlots(decode, tokens, 2);
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        String path = arguments.length > 0 ? arguments[0] : "tcp";
        int tokens = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 4096;
        int layerMillis = arguments.length > 2 ? Integer.parseInt(arguments[2]) : 10;
        int rounds = arguments.length > 3 ? Integer.parseInt(arguments[3]) : 9;
        if (tokens < 1 || layerMillis < 0 || rounds < 1) {
            throw new IllegalArgumentException("usage: LayerwiseBenchmark [PATH [TOKENS [LAYER_MILLIS [ROUNDS]]]]");
        }
        try (Bridge prefill = Bridge.start(Settings.defaults().paths(path).listen("127.0.0.1:0"));
                Bridge decode = Bridge.start(Settings.defaults().paths(path))) {
            var benchmark = new LayerwiseBenchmark(prefill, decode, tokens, Duration.ofMillis(layerMillis));
            List<Double> atOnce = new ArrayList<>();
            List<Double> layerwise = new ArrayList<>();
            for (int round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
                atOnce.add(benchmark.millisAfterLastLayer(false));
                layerwise.add(benchmark.millisAfterLastLayer(true));
            }
            System.out.printf(
                    Locale.ROOT,
                    "%d tokens (%d bytes) over %s, %d ms a layer; median from the last layer to a usable cache:%n"
                            + "all at once %.1f ms, layer-wise %.1f ms, ratio %.3f%n",
                    tokens,
                    benchmark.layout.whole().bytes(tokens),
                    path,
                    layerMillis,
                    median(atOnce),
                    median(layerwise),
                    median(layerwise) / median(atOnce));
        }
    }

    private Slots shuffledSlots(Bridge bridge, int tokens, long seed) {
        int blocks = layout.blocks(LayerKind.FULL, tokens);
        int[] ids = new Random(seed).ints(0, blocks).distinct().limit(blocks).toArray();
        return KvCache.allocate(bridge, layout.whole(), blocks, 1).claim(tokens, Map.of(LayerKind.FULL, ids));
    }

    /** Both ways grant and open before prefill starts, so the only difference is when the gates open. */
    private double millisAfterLastLayer(boolean layerwise) throws InterruptedException {
        int layers = layout.model().layers().size();
        List<CompletableFuture<Void>> computed =
                Stream.generate(CompletableFuture<Void>::new).limit(layers).toList();
        Slots gated = prompt.layerwise(layer -> Gate.of(computed.get(layerwise ? layer : layers - 1)));
        Grant grant = handoff.grantRead(gated, OPTIONS).orElseThrow();
        Operation arrival = handoff.read(Map.of(0, grant.ticket()), slots, OPTIONS);
        marker++;
        long lastLayerNanos = 0;
        for (int layer = 0; layer < layers; layer++) {
            lastValues(prompt, layer).fill(marker);
            Thread.sleep(layerTime);
            lastLayerNanos = System.nanoTime();
            computed.get(layer).complete(null);
        }
        Outcome outcome = arrival.await();
        double millis = (System.nanoTime() - lastLayerNanos) / 1e6;
        grant.await();
        if (!outcome.succeeded()
                || IntStream.range(0, layers)
                        .anyMatch(layer -> lastValues(slots, layer).mismatch(lastValues(prompt, layer)) >= 0)) {
            throw new IllegalStateException("the cache did not arrive: " + outcome);
        }
        return millis;
    }

    private static MemorySegment lastValues(Slots side, int layer) {
        int[] blocks = side.blocks(LayerKind.FULL);
        return side.lease(LayerKind.FULL).pool().block(2 * layer + 1, blocks[blocks.length - 1]);
    }

    private static double median(List<Double> millis) {
        List<Double> timed = millis.stream().skip(WARM_UP_ROUNDS).sorted().toList();
        return timed.get(timed.size() / 2);
    }
}
