package io.kvbridge;

import io.kvbridge.internal.value.StageGate;
import java.util.Objects;
import java.util.concurrent.CompletionStage;

/** What a view waits for before its bytes are touched. A gate that fails fails its grant or copy. */
public interface Gate {
    /** Opens when the stage completes, and fails if it does. For work on a GPU see {@link Gpu#afterStream}. */
    static Gate of(CompletionStage<?> stage) {
        return new StageGate(Objects.requireNonNull(stage), null);
    }
}
