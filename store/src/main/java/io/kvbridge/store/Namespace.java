package io.kvbridge.store;

import io.kvbridge.kv.EntryLayout;
import io.kvbridge.store.internal.key.KeyMaker;
import io.kvbridge.store.internal.key.Stretch;
import io.kvbridge.store.spi.Entry;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * All that an entry's bytes depend on, but for the prompt. Keys of different namespaces never meet. Immutable:
 * each method returns a changed copy. Every text may have up to 4,096 characters.
 */
public final class Namespace {
    private static final int MAX_TEXT = 4096;

    private final SortedMap<String, String> terms;
    private final int entryTokens;
    private final @Nullable EntryLayout layout;
    private final KeyMaker maker;

    private Namespace(SortedMap<String, String> terms, int entryTokens, long entryBytes, @Nullable EntryLayout layout) {
        this.terms = terms;
        this.entryTokens = entryTokens;
        this.layout = layout;
        maker = new KeyMaker(terms, entryTokens, entryBytes, terms.getOrDefault("tenant", ""));
    }

    /**
     * For entries that are read into, and written from, {@link io.kvbridge.kv.Slots}. The layout covers the model's
     * name and the cache's type.
     */
    public static Namespace of(EntryLayout layout) {
        return new Namespace(
                new TreeMap<>(Map.of("layout", layout.tag())),
                layout.entryTokens(),
                layout.runs(1).getFirst().entryBytes(),
                layout);
    }

    /**
     * For entries that the store treats as plain bytes.
     *
     * @param model names the model, the cache's type and the order of the bytes
     * @param entryBytes up to 1 GiB
     */
    public static Namespace of(String model, int entryTokens, long entryBytes) {
        if (entryTokens < 1) {
            throw new IllegalArgumentException("an entry needs at least one token, but has " + entryTokens);
        }
        return new Namespace(new TreeMap<>(), entryTokens, entryBytes, null).term("model", model);
    }

    /** The revision of the model's weights. */
    public Namespace revision(String revision) {
        return term("revision", revision);
    }

    /** The adapter, by something that changes when its weights do. */
    public Namespace adapter(String adapter) {
        return term("adapter", adapter);
    }

    /**
     * Whose quota the entries count against, in up to 64 bytes of UTF-8. Tenants have separate keys, but any client
     * may name any tenant.
     */
    public Namespace tenant(String tenant) {
        return term("tenant", KeyMaker.tenant(tenant));
    }

    /** A new epoch makes all earlier entries stale at once, as after new weights. They are evicted as they age. */
    public Namespace epoch(String epoch) {
        return term("epoch", epoch);
    }

    /** Anything else that the bytes depend on, such as a request's salt. */
    public Namespace with(String name, String value) {
        return term("with " + name, value);
    }

    private Namespace term(String name, String value) {
        if (Math.max(name.length(), value.length()) > MAX_TEXT) {
            throw new IllegalArgumentException("a term of a namespace may have " + MAX_TEXT + " characters, but has "
                    + Math.max(name.length(), value.length()));
        }
        SortedMap<String, String> more = new TreeMap<>(terms);
        more.compute(name, (_, _) -> value.isEmpty() ? null : value);
        return new Namespace(more, entryTokens, maker.entryBytes(), layout);
    }

    /** A key for each whole entry of a prompt. Tokens beyond the last whole entry are left out. */
    public Keys keys(int[] tokens) {
        return keys(tokens, Map.of());
    }

    /**
     * As {@link #keys(int[])}, for a prompt with inputs that are not tokens.
     *
     * @param inputs the hash of each image or embedding, by the position of its first token
     */
    public Keys keys(int[] tokens, Map<Integer, byte[]> inputs) {
        return of(maker.chain(tokens, entryTokens, new TreeMap<>(inputs)));
    }

    /**
     * Keys from the engine's own hashes, one for each entry from the prompt's first. Each hash must cover all that
     * comes before it.
     */
    public Keys keysOfHashes(List<byte[]> hashes) {
        return of(maker.scope(hashes, true));
    }

    /**
     * As {@link #keysOfHashes}, for an engine that does not say where in a prompt its hashes begin. Each entry is
     * then placed by itself, so a call asks more nodes. These keys differ from those of {@code keysOfHashes}.
     */
    public Keys keysOfLooseHashes(List<byte[]> hashes) {
        return of(maker.scope(hashes, false));
    }

    private Keys of(List<Entry> chain) {
        return new Keys(new Stretch(chain, 0), entryTokens, maker.entryBytes(), layout);
    }

    /** It leaves the terms out, since a salt is a secret. */
    @Override
    public String toString() {
        return "a namespace for entries of " + entryTokens + " tokens and " + maker.entryBytes() + " bytes";
    }
}
