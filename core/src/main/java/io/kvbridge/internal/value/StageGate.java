package io.kvbridge.internal.value;

import io.kvbridge.Gate;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Gate} holds.
 *
 * @param stopped for work on a GPU, the proof that it has stopped, which comes even if it failed
 * @param ended completes, perhaps exceptionally, once all the work behind the gate is over
 */
public record StageGate(CompletionStage<?> opened, @Nullable CompletionStage<?> stopped, CompletionStage<?> ended)
        implements Gate {
    public StageGate(CompletionStage<?> opened, @Nullable CompletionStage<?> stopped) {
        this(opened, stopped, stopped == null ? opened : stopped);
    }

    public static StageGate allOf(List<StageGate> gates) {
        CompletableFuture<?> opened = all(gates.stream().map(StageGate::opened));
        for (StageGate gate : gates) {
            var _ = gate.opened.whenComplete((_, failure) -> {
                if (failure != null) {
                    opened.completeExceptionally(failure);
                }
            });
        }
        List<? extends CompletionStage<?>> proofs =
                gates.stream().map(StageGate::stopped).filter(Objects::nonNull).toList();
        return new StageGate(
                opened,
                proofs.isEmpty() ? null : all(proofs.stream()),
                all(gates.stream().map(StageGate::ended)));
    }

    private static CompletableFuture<?> all(Stream<? extends CompletionStage<?>> stages) {
        return CompletableFuture.allOf(
                stages.map(CompletionStage::toCompletableFuture).toArray(CompletableFuture<?>[]::new));
    }

    @Override
    public CompletionStage<?> finished() {
        return ended.handle((_, _) -> true);
    }
}
