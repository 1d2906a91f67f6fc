package io.kvbridge;

import io.kvbridge.internal.value.StageGate;
import java.util.Collection;
import java.util.Objects;
import java.util.concurrent.CompletionStage;

/**
 * What a view waits for before its bytes are touched; see {@link View#after}. One gate may guard many views. A gate
 * that fails fails its grant or copy with {@link Reason#GATE_FAILED}.
 */
public sealed interface Gate permits StageGate {
    /**
     * Opens when the stage completes, and fails if the stage fails. The bridge cannot stop the work behind the stage,
     * and a failed operation does not wait for it: keep the lease open until the gate has {@link #finished}. For work on
     * a GPU see {@link Gpu#afterStream}.
     */
    static Gate of(CompletionStage<?> stage) {
        return new StageGate(Objects.requireNonNull(stage), null);
    }

    /** Opens once all the gates have opened, and fails as soon as one fails. */
    static Gate allOf(Collection<Gate> gates) {
        return StageGate.allOf(gates.stream().map(StageGate.class::cast).toList());
    }

    /**
     * Completes, and never exceptionally, once the work behind this gate is over, whether it succeeded or not. Until
     * then that work may still touch its blocks.
     */
    CompletionStage<?> finished();
}
