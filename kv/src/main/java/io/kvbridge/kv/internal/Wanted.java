package io.kvbridge.kv.internal;

import java.util.List;

/**
 * Which tokens a destination takes from one chunk of a prompt. A prompt that moves at once is a single chunk.
 *
 * @param tokens the length of the destination's prompt
 * @param firstBlocks for each of its groups, the first entry of the block table that it lacks
 * @param wholeBlocks whether blocks move whole, even past the prompt's end. Both sides must then page alike
 */
public record Wanted(int tokens, List<Integer> firstBlocks, TokenRange chunk, boolean wholeBlocks) {
    /** The first token that a group of the destination lacks. */
    int firstToken(RankShape destination, int index) {
        Group group = destination.groups().get(index);
        int blockStart = firstBlocks.get(index) * group.paging().span();
        return wholeBlocks ? blockStart : Math.max(blockStart, group.firstKept(tokens));
    }

    /** Windows and state change until the prompt ends, so they move with its last chunk. */
    TokenRange between(Group source, RankShape destination, int index) {
        Group group = destination.groups().get(index);
        if (!source.isFull() && !chunk.last()) {
            return TokenRange.NONE;
        }
        if (group.isState()) {
            return TokenRange.STATE;
        }
        int from = firstToken(destination, index);
        if (!source.isFull() && source.paging().equals(group.paging())) {
            // An engine's prefix cache takes a block for whole, though the window may begin in the middle of it.
            from -= from % group.paging().span();
        }
        int to = wholeBlocks ? group.blocks(tokens) * group.paging().span() : tokens;
        if (source.isFull() && !wholeBlocks) {
            from = Math.max(from, chunk.from());
            to = Math.min(to, chunk.to());
        }
        return from < to ? new TokenRange(from, to, to >= tokens) : TokenRange.NONE;
    }
}
