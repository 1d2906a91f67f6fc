package io.kvbridge.cli.handoff;

import io.kvbridge.Gate;
import io.kvbridge.kv.LayerKind;
import io.kvbridge.kv.Shard;
import io.kvbridge.kv.Slots;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;

/** Stands in for a prefill that is still computing: it finishes layer after layer, and opens each one's gate. */
final class Layers {
    private final NavigableMap<Integer, CompletableFuture<Boolean>> done = new TreeMap<>();
    private final boolean holdBack;
    private CompletableFuture<Void> computing = CompletableFuture.completedFuture(null);

    Layers(Shard shard, boolean holdBack) {
        this.holdBack = holdBack;
        for (LayerKind kind : shard.kinds()) {
            shard.layers(kind).forEach(layer -> done.put(layer, new CompletableFuture<>()));
        }
    }

    Slots gate(Slots slots) {
        return slots.layerwise(layer -> Gate.of(Objects.requireNonNull(done.get(layer))));
    }

    /** Starts, and returns at once. */
    void compute(IntConsumer finishLayer) {
        computing = CompletableFuture.runAsync(() -> done.headMap(done.lastKey(), !holdBack)
                .forEach((layer, gate) -> {
                    try {
                        finishLayer.accept(layer);
                        gate.complete(true);
                    } catch (RuntimeException e) {
                        gate.completeExceptionally(e);
                    }
                }));
    }

    /** Returns once it writes to no block any more. It then fails the gates that it held back, to free the blocks. */
    void awaitEnd() {
        computing.join();
        done.values().forEach(gate -> gate.completeExceptionally(new IllegalStateException("prefill has given up")));
    }
}
