package io.kvbridge;

import io.kvbridge.internal.value.StageGate;
import java.util.Objects;
import java.util.concurrent.CompletionStage;

/**
 * What a view waits for before its bytes are touched; see {@link View#after}. One gate may guard many views. A gate
 * that fails fails its grant or copy with {@link Reason#GATE_FAILED}.
 */
public sealed interface Gate permits StageGate {
    /**
     * Opens when the stage completes, and fails if that is exceptionally. The bridge cannot stop the work behind the stage, and does
     * not wait for it after a failure: keep the lease open until that work is over. For work on a GPU see
     * {@link Gpu#afterStream}.
     */
    static Gate of(CompletionStage<?> stage) {
        return new StageGate(Objects.requireNonNull(stage), null);
    }
}
