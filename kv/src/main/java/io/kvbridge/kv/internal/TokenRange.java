package io.kvbridge.kv.internal;

/**
 * The tokens from {@code from} up to, but without, {@code to}.
 *
 * @param last whether the prompt ends here. Only then does an entry that stands for several tokens move unfinished
 */
public record TokenRange(int from, int to, boolean last) {
    public static final TokenRange NONE = new TokenRange(0, 0, false);
    /** All of a recurrent state. */
    public static final TokenRange STATE = new TokenRange(0, 1, true);

    /** A whole prompt. */
    public static TokenRange all(int tokens) {
        return new TokenRange(0, tokens, true);
    }

    int firstEntry(int tokensPerEntry) {
        return from / tokensPerEntry;
    }

    int endEntry(int tokensPerEntry) {
        return last ? Math.ceilDiv(to, tokensPerEntry) : to / tokensPerEntry;
    }
}
