package io.kvbridge.kv;

import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How an engine spreads a model over its ranks. Ranks count from 0, stage after stage: rank {@code r} is tensor rank
 * {@code r % tensorSize} of pipeline stage {@code r / tensorSize}. Immutable.
 */
public final class Parallelism {
    private static final int MAX_SIZE = 1024;

    private final int tensorSize;
    /** The first layer of each stage. */
    private final int[] stageStarts;

    private Parallelism(int tensorSize, int[] stageStarts) {
        this.tensorSize = tensorSize;
        this.stageStarts = stageStarts;
    }

    /** One stage, whose heads are split between 1 to 1,024 ranks. With more ranks than heads, neighbours share one. */
    public static Parallelism tensor(int size) {
        if (size < 1 || size > MAX_SIZE) {
            throw new IllegalArgumentException(
                    "the tensor-parallel size must be from 1 to " + MAX_SIZE + ", but is " + size);
        }
        return new Parallelism(size, new int[] {0});
    }

    /** Pipeline stages: a new one begins at each of these layers, so {@code cutAt(40)} makes two. It adds to earlier cuts. */
    public Parallelism cutAt(int... layers) {
        int[] starts = IntStream.concat(IntStream.of(stageStarts), IntStream.of(layers))
                .toArray();
        for (int stage = 1; stage < starts.length; stage++) {
            if (starts[stage] <= starts[stage - 1] || starts[stage] >= LayerPattern.MAX_LAYERS) {
                throw new IllegalArgumentException("pipeline cuts must rise, and lie between layers of the model, but"
                        + " are " + Arrays.toString(Arrays.copyOfRange(starts, 1, starts.length)));
            }
        }
        return new Parallelism(tensorSize, starts);
    }

    /** How many ranks each stage has. */
    public int tensorSize() {
        return tensorSize;
    }

    /** How many ranks there are in all stages. */
    public int ranks() {
        return tensorSize * stageStarts.length;
    }

    int checked(int rank) {
        if (rank < 0 || rank >= ranks()) {
            throw new IllegalArgumentException(this + " has ranks 0 to " + (ranks() - 1) + ", and no rank " + rank);
        }
        return rank;
    }

    int firstLayer(int rank) {
        return stageStarts[rank / tensorSize];
    }

    int endLayer(int rank, int modelLayers) {
        if (stageStarts[stageStarts.length - 1] >= modelLayers) {
            throw new IllegalArgumentException(this + " leaves a stage none of the model's " + modelLayers + " layers");
        }
        int next = rank / tensorSize + 1;
        return next < stageStarts.length ? stageStarts[next] : modelLayers;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Parallelism that
                && tensorSize == that.tensorSize
                && Arrays.equals(stageStarts, that.stageStarts);
    }

    @Override
    public int hashCode() {
        return 31 * tensorSize + Arrays.hashCode(stageStarts);
    }

    /** For instance {@code tp4}, or {@code tp4/40} with a cut. Layout tags hold it. */
    @Override
    public String toString() {
        return IntStream.of(stageStarts)
                .skip(1)
                .mapToObj(start -> "/" + start)
                .collect(Collectors.joining("", "tp" + tensorSize, ""));
    }
}
