package io.kvbridge.kv.internal;

import java.util.List;

/**
 * The fields that share one block table.
 *
 * @param window how many of a prompt's last tokens the group keeps: {@link #ALL_TOKENS}, a number, or {@link #STATE}
 * @param planeBytes the length of a block in each of the group's planes
 */
public record Group(int window, Paging paging, List<Long> planeBytes, List<Field> fields) {
    public static final int ALL_TOKENS = Integer.MAX_VALUE;
    public static final int STATE = 0;

    public boolean isFull() {
        return window == ALL_TOKENS;
    }

    public boolean isState() {
        return window == STATE;
    }

    /** The table entry that holds a token. */
    public int blockOf(int token) {
        return isState() ? 0 : token / paging.span();
    }

    /** How many table entries a prompt has, counting those before its window. */
    public int blocks(int tokens) {
        return isState() ? 1 : Math.ceilDiv(tokens, paging.span());
    }

    /** The first token of a prompt that the group keeps. */
    public int firstKept(int tokens) {
        return isState() ? 0 : Math.max(0, tokens - window);
    }

    @Override
    public String toString() {
        return isState()
                ? "state"
                : (isFull() ? "all tokens" : "the last " + window + " tokens") + " in blocks of "
                        + paging.blockTokens();
    }
}
