package io.kvbridge.kv;

import io.kvbridge.View;
import org.jspecify.annotations.Nullable;

/** The first blocks of a prompt's full-attention layers, which a decode rank already has. Immutable. */
public final class CachedPrefix {
    final int[] resident;
    final @Nullable View stored;
    final @Nullable View checkpoint;

    private CachedPrefix(int[] resident, @Nullable View stored, @Nullable View checkpoint) {
        this.resident = resident;
        this.stored = stored;
        this.checkpoint = checkpoint;
    }

    /** These blocks of the cache's own pool, in token order. The request shares them and never writes to them. */
    public static CachedPrefix resident(int... blocks) {
        return new CachedPrefix(blocks.clone(), null, null);
    }

    /**
     * The blocks after the resident ones lie in another pool of the same bridge, and are restored by a local copy.
     * Their lease may close once {@link KvCache#reserve(int, CachedPrefix)} has returned.
     */
    public CachedPrefix thenStored(View blocks) {
        return new CachedPrefix(resident, blocks, null);
    }

    /**
     * As {@link #thenStored(View)}, with the recurrent state as it was after the last of those blocks. It is restored to
     * a slot of its own, {@link Slots#checkpoint}; without room for that, neither it nor the blocks are used.
     */
    public CachedPrefix thenStored(View blocks, View state) {
        return new CachedPrefix(resident, blocks, state);
    }
}
