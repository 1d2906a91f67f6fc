package io.kvbridge.internal.value;

import io.kvbridge.Gate;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Gate} holds.
 *
 * @param stopped for work on a GPU, the proof that it has stopped, which comes even if it failed
 */
public record StageGate(CompletionStage<?> opened, @Nullable CompletionStage<?> stopped) implements Gate {}
