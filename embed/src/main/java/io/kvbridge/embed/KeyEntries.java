package io.kvbridge.embed;

import io.kvbridge.kv.CacheShape;
import io.kvbridge.kv.EntryLayout;
import io.kvbridge.store.Keys;
import io.kvbridge.store.Namespace;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Entries for the store's namespaces and keys. */
final class KeyEntries {
    private KeyEntries() {}

    static long namespaceOfBytes(long model, long entryTokens, long entryBytes) {
        return Handles.add(Namespace.of(Arguments.text(model), CacheEntries.tokens(entryTokens), entryBytes));
    }

    static long namespaceOfShapes(long shapes, long count, long entryTokens) {
        return Handles.add(Namespace.of(
                EntryLayout.of(Arguments.objects(shapes, count, CacheShape.class), CacheEntries.tokens(entryTokens))));
    }

    static long namespaceWith(long handle, long json) {
        Namespace namespace = Handles.get(handle, Namespace.class);
        Fields fields = Arguments.fields(json, "the namespace's terms");
        if (fields.has("revision")) {
            namespace = namespace.revision(fields.text("revision"));
        }
        if (fields.has("adapter")) {
            namespace = namespace.adapter(fields.text("adapter"));
        }
        if (fields.has("tenant")) {
            namespace = namespace.tenant(fields.text("tenant"));
        }
        if (fields.has("epoch")) {
            namespace = namespace.epoch(fields.text("epoch"));
        }
        if (fields.has("others")) {
            for (Map.Entry<String, String> term : fields.textsByName("others").entrySet()) {
                namespace = namespace.with(term.getKey(), term.getValue());
            }
        }
        fields.refuseOthers();
        return Handles.add(namespace);
    }

    static long keysOfTokens(long namespace, long tokens, long count, long inputs, long inputCount) {
        long[] fields = Arguments.longs(inputs, inputCount, 3);
        Map<Integer, byte[]> hashes = new HashMap<>();
        for (int at = 0; at < fields.length; at += 3) {
            byte[] hash = Arguments.bytes(fields[at + 1], fields[at + 2]);
            if (hashes.put(Arguments.toInt(fields[at], "an input's position"), hash) != null) {
                throw new IllegalArgumentException("two inputs begin at the token " + fields[at]);
            }
        }
        return Handles.add(Handles.get(namespace, Namespace.class).keys(Arguments.ints(tokens, count), hashes));
    }

    static long keysOfHashes(long handle, long hashes, long hashBytes, long count, long loose) {
        Namespace namespace = Handles.get(handle, Namespace.class);
        if (hashBytes < 1) {
            throw new IllegalArgumentException("a hash needs at least one byte, but has " + hashBytes);
        }
        byte[] all = Arguments.bytes(
                hashes, Arguments.array(hashes, count, hashBytes).byteSize());
        List<byte[]> each = new ArrayList<>();
        for (int start = 0; start < all.length; start += (int) hashBytes) {
            each.add(Arrays.copyOfRange(all, start, start + (int) hashBytes));
        }
        return Handles.add(loose == 0 ? namespace.keysOfHashes(each) : namespace.keysOfLooseHashes(each));
    }

    static long keysRange(long keys, long from, long to) {
        return Handles.add(keys(keys).range(Arguments.toInt(from, "a position"), Arguments.toInt(to, "a position")));
    }

    static Keys keys(long handle) {
        return Handles.get(handle, Keys.class);
    }
}
