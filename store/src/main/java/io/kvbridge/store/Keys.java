package io.kvbridge.store;

import io.kvbridge.kv.EntryLayout;
import io.kvbridge.store.internal.key.Stretch;
import org.jspecify.annotations.Nullable;

/**
 * The keys of entries that follow each other in a prompt, from a {@link Namespace}. There are at most 2^20.
 * Immutable.
 */
public final class Keys {
    final Stretch stretch;
    final int entryTokens;
    final long entryBytes;
    final @Nullable EntryLayout layout;

    Keys(Stretch stretch, int entryTokens, long entryBytes, @Nullable EntryLayout layout) {
        this.stretch = stretch;
        this.entryTokens = entryTokens;
        this.entryBytes = entryBytes;
        this.layout = layout;
    }

    /** How many keys there are. */
    public int count() {
        return stretch.size();
    }

    /** The size of each entry. With windows or recurrent state, that of the entries of full attention. */
    public long entryBytes() {
        return entryBytes;
    }

    /**
     * The keys from position {@code from} up to, but without, {@code to}. They still know what comes before them.
     */
    public Keys range(int from, int to) {
        if (from < 0 || from > to || to > count()) {
            throw new IllegalArgumentException(
                    "positions " + from + " to " + to + " are no range of " + count() + " keys");
        }
        return new Keys(stretch.range(from, to), entryTokens, entryBytes, layout);
    }

    @Override
    public String toString() {
        return count() + " keys of entries of " + entryBytes + " bytes";
    }
}
