package io.kvbridge.kv;

import io.kvbridge.Gate;
import io.kvbridge.View;
import io.kvbridge.spi.Retry;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;

/** The gates of one handoff, by layer. There are none unless the slots are layer-wise. */
final class LayerGates {
    static final LayerGates NONE = new LayerGates();

    private final Map<Integer, Gate> gates = new HashMap<>();
    private CompletableFuture<?> finished = CompletableFuture.completedFuture(true);

    private LayerGates() {}

    /** Asks the engine for each layer's gate, and keeps the blocks held until the work behind them all is over. */
    static LayerGates of(int[] layers, IntFunction<Gate> gateOfLayer, Holds holds) {
        LayerGates all = new LayerGates();
        List<Gate> given = new ArrayList<>(layers.length);
        Runnable watch = () -> all.finished = CompletableFuture.allOf(given.stream()
                        .map(gate -> gate.finished().toCompletableFuture())
                        .toArray(CompletableFuture<?>[]::new))
                .thenRun(holds::release);
        holds.retain();
        try {
            for (int layer : layers) {
                given.add(Objects.requireNonNull(gateOfLayer.apply(layer), "a layer has no gate"));
                all.gates.put(layer, given.getLast());
            }
        } finally {
            Retry.run(watch);
        }
        return all;
    }

    boolean any() {
        return !gates.isEmpty();
    }

    /** Runs a step once no gate has work behind it any more. */
    void whenFinished(Runnable step) {
        var _ = finished.whenComplete((_, _) -> step.run());
    }

    /** The view, behind the gates of the layers that it holds. */
    View guard(View view, Collection<Integer> layers) {
        if (gates.isEmpty()) {
            return view;
        }
        var needed = layers.stream()
                .map(layer -> Objects.requireNonNull(gates.get(layer)))
                .toList();
        return view.after(needed.size() == 1 ? needed.getFirst() : Gate.allOf(needed));
    }
}
