package io.kvbridge.kv;

import io.kvbridge.kv.internal.Group;
import io.kvbridge.kv.internal.Paging;
import java.util.List;

/**
 * The tensors that one block table indexes. Groups may share an allocation, as long as a block id means the same bytes
 * in each. Immutable.
 */
public final class CacheGroup {
    final int window;
    final Paging paging;
    final List<CacheTensor> tensors;

    private CacheGroup(int window, Paging paging, List<CacheTensor> tensors) {
        Checks.within(tensors.size(), 1, 1 << 16, "the number of tensors in a group");
        this.window = window;
        this.paging = paging;
        this.tensors = List.copyOf(tensors);
    }

    /** Layers that keep every token, in blocks of this many. */
    public static CacheGroup full(int blockTokens, List<CacheTensor> tensors) {
        return new CacheGroup(Group.ALL_TOKENS, paging(blockTokens), tensors);
    }

    /**
     * Layers that need only a prompt's last tokens. Their table still counts blocks from the first token. Between two
     * windows that page alike, the first block moves from its start. Otherwise its tokens before the window are left as
     * they were, so keep that block out of a prefix cache.
     */
    public static CacheGroup window(int blockTokens, int lastTokens, List<CacheTensor> tensors) {
        Checks.within(lastTokens, 1, Checks.MAX_TOKENS, "the number of tokens in a window");
        return new CacheGroup(lastTokens, paging(blockTokens), tensors);
    }

    /** Recurrent layers, which keep one block for each request. Their tensors have no {@code token} axis. */
    public static CacheGroup state(List<CacheTensor> tensors) {
        return new CacheGroup(Group.STATE, Paging.STATE, tensors);
    }

    /**
     * Decode context parallelism: {@code size} ranks that have the same heads take turns, {@code interleaveTokens} at a
     * time. Each packs its tokens into its own blocks, so one entry of the table covers {@code size} blocks' worth.
     */
    public CacheGroup contextParallel(int rank, int size, int interleaveTokens) {
        if (window == Group.STATE) {
            throw new IllegalArgumentException("recurrent state has no tokens to share out between ranks");
        }
        Checks.within(size, 1, Checks.MAX_RANKS, "the context-parallel size");
        Checks.within(rank, 0, size - 1, "the context-parallel rank");
        Checks.within(interleaveTokens, 1, paging.blockTokens(), "the context-parallel interleave");
        return new CacheGroup(window, new Paging(paging.blockTokens(), rank, size, interleaveTokens), tensors);
    }

    private static Paging paging(int blockTokens) {
        Checks.within(blockTokens, 1, Checks.MAX_BLOCK_TOKENS, "the number of tokens in a block");
        return new Paging(blockTokens, 0, 1, blockTokens);
    }
}
