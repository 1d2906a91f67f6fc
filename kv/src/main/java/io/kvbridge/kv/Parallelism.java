package io.kvbridge.kv;

import io.kvbridge.kv.internal.Paging;
import io.kvbridge.kv.internal.RankShape;
import java.util.Arrays;
import java.util.Objects;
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

    private final int contextSize;
    /** How many tokens in a row go to one context-parallel rank; 0 for a block's worth. */
    private final int interleave;

    private Parallelism(int tensorSize, int[] stageStarts, int contextSize, int interleave) {
        this.contextSize = contextSize;
        this.interleave = interleave;
        this.tensorSize = tensorSize;
        this.stageStarts = stageStarts;
    }

    /** One stage, whose heads are split between 1 to 1,024 ranks. With more ranks than heads, neighbours share one. */
    public static Parallelism tensor(int size) {
        if (size < 1 || size > MAX_SIZE) {
            throw new IllegalArgumentException(
                    "the tensor-parallel size must be from 1 to " + MAX_SIZE + ", but is " + size);
        }
        return new Parallelism(size, new int[] {0}, 1, 0);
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
        return new Parallelism(tensorSize, starts, contextSize, interleave);
    }

    /**
     * Decode context parallelism: ranks that would hold the same head share out its tokens instead. Each of
     * {@code size} neighbouring ranks keeps every {@code size}-th block of the full-attention layers, so one entry of a
     * block table covers {@code size} times as many tokens.
     */
    public Parallelism contextParallel(int size) {
        return withContext(size, 0);
    }

    /** As {@link #contextParallel(int)}, with the ranks taking turns every so many tokens, which must divide a block. */
    public Parallelism contextParallel(int size, int interleaveTokens) {
        return withContext(size, Checks.within(interleaveTokens, 1, Checks.MAX_BLOCK_TOKENS, "the interleave"));
    }

    private Parallelism withContext(int size, int interleaveTokens) {
        if (size < 1 || tensorSize % size != 0) {
            throw new IllegalArgumentException("the context-parallel size must divide the tensor-parallel size, "
                    + tensorSize + ", but is " + size);
        }
        return new Parallelism(tensorSize, stageStarts, size, size == 1 ? 0 : interleaveTokens);
    }

    /** How many ranks share out the tokens of one head; 1 without context parallelism. */
    public int contextSize() {
        return contextSize;
    }

    /** Where a rank puts the tokens of its full-attention layers. */
    Paging paging(int rank, int blockTokens) {
        return new Paging(blockTokens, rank % contextSize, contextSize, interleave == 0 ? blockTokens : interleave);
    }

    RankShape.Place place(int rank) {
        return new RankShape.Place(rank % tensorSize, tensorSize, rank / tensorSize, stageStarts.length);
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
                && contextSize == that.contextSize
                && interleave == that.interleave
                && Arrays.equals(stageStarts, that.stageStarts);
    }

    @Override
    public int hashCode() {
        return Objects.hash(tensorSize, contextSize, interleave, Arrays.hashCode(stageStarts));
    }

    /** For instance {@code tp4}, or {@code tp4/40} with a cut. Layout tags hold it. */
    @Override
    public String toString() {
        String context = contextSize == 1 ? "" : " dcp" + contextSize + (interleave == 0 ? "" : "x" + interleave);
        return IntStream.of(stageStarts)
                .skip(1)
                .mapToObj(start -> "/" + start)
                .collect(Collectors.joining("", "tp" + tensorSize, context));
    }
}
