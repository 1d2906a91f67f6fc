package io.kvbridge.examples.jlama;

import com.github.tjake.jlama.tensor.KvBufferCache.KvBuffer;
import io.kvbridge.Bridge;
import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Settings;
import io.kvbridge.kv.Handoff;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.Parallelism;
import io.kvbridge.kv.Slots;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** The prefill process. For each prompt that it reads it prints a ticket, and only then computes what that promises. */
final class Prefill {
    static final String SECRET = "KVBRIDGE_SECRET";
    /** Before a prompt, this makes prefill stop after half the layers, so that a kill is sure to come in mid-transfer. */
    static final String STALL = "stall ";

    private static final int POOL_BLOCKS = 64;

    private final Engine engine;
    private final KvCache cache;
    private final Handoff handoff;

    private Prefill(Engine engine, Bridge bridge) {
        this.engine = engine;
        cache = KvCache.allocate(bridge, engine.layout.whole(), POOL_BLOCKS, 1);
        handoff = Handoff.between(engine.layout, Parallelism.tensor(1), Parallelism.tensor(1));
    }

    /** Serves until standard input ends, as it does when decode has gone. */
    static void run(Path model) throws IOException {
        Settings settings = Settings.defaults().listen("127.0.0.1:0").secret(System.getenv(SECRET));
        try (Engine engine = new Engine(model);
                Bridge bridge = Bridge.start(settings)) {
            Prefill prefill = new Prefill(engine, bridge);
            for (String line = IO.readln(); line != null; line = IO.readln()) {
                int[] prompt = Arrays.stream(line.replace(STALL, "").split(" "))
                        .mapToInt(Integer::parseInt)
                        .toArray();
                prefill.serve(prompt, line.startsWith(STALL));
            }
        }
    }

    private void serve(int[] prompt, boolean stall) {
        int layers = engine.layout.model().layers().size();
        List<CompletableFuture<Void>> ready =
                Stream.generate(CompletableFuture<Void>::new).limit(layers).toList();
        try (Slots slots = cache.reserve(prompt.length - 1).orElseThrow();
                KvBuffer computed = engine.emptyCache()) {
            Slots gated = slots.layerwise(layer -> Gate.of(ready.get(layer)));
            Grant grant = handoff.grantRead(gated, JlamaSplit.OPTIONS).orElseThrow();
            IO.println(grant.ticket().encode());

            engine.prefill(prompt, computed);
            for (int layer = 0; layer < (stall ? layers / 2 : layers); layer++) {
                engine.export(computed, slots, layer);
                ready.get(layer).complete(null);
            }
        }
    }
}
