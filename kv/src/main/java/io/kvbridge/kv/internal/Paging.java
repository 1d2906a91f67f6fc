package io.kvbridge.kv.internal;

/**
 * Where a group puts each token. One entry of its block table covers {@link #span} tokens. With context parallelism
 * they are dealt out to the ranks in turn, {@code interleave} at a time, and each rank packs its share into its block.
 */
public record Paging(int blockTokens, int contextRank, int contextSize, int interleave) {
    /** Recurrent state, which counts as a single token in a single block. */
    public static final Paging STATE = new Paging(1, 0, 1, 1);

    static final int ELSEWHERE = -1;

    public Paging {
        if (blockTokens < 1 || contextRank < 0 || contextRank >= contextSize || interleave < 1) {
            throw new IllegalArgumentException(
                    "a block needs tokens, and a context-parallel rank must be below its size");
        }
        interleave = contextSize == 1 ? blockTokens : interleave;
        if (blockTokens % interleave != 0) {
            throw new IllegalArgumentException("the context-parallel interleave, " + interleave + ", must divide the "
                    + blockTokens + " tokens of a block");
        }
    }

    public int span() {
        return Math.multiplyExact(blockTokens, contextSize);
    }

    /** The same, counted in entries that stand for several tokens each. */
    public Paging inEntriesOf(int tokens) {
        if (interleave % tokens != 0) {
            throw new IllegalArgumentException("an entry for " + tokens + " tokens does not fit "
                    + (contextSize == 1 ? "blocks of " : "a context-parallel interleave of ") + interleave + " tokens");
        }
        return new Paging(blockTokens / tokens, contextRank, contextSize, interleave / tokens);
    }

    /** The position in this rank's block of the token that is so far into its span, or {@link #ELSEWHERE}. */
    int slot(int inSpan) {
        int turn = inSpan / interleave;
        return turn % contextSize == contextRank ? turn / contextSize * interleave + inSpan % interleave : ELSEWHERE;
    }

    /** How far into its span the token lies that this rank keeps at a position of its block. */
    public int tokenAt(int slot) {
        return (slot / interleave * contextSize + contextRank) * interleave + slot % interleave;
    }

    /** True if this engine deals tokens as the other does, and its context-parallel rank gets different ones. */
    boolean neverMeets(int rank, Paging other) {
        return contextSize == other.contextSize && interleave == other.interleave && rank != other.contextRank;
    }
}
