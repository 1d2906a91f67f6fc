package io.kvbridge.store.internal.wire;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a peek or a look-up.
 *
 * @param tiers the names of the node's tiers, memory first
 * @param places for each entry, 0 for a miss, or 1 more than the position of the tier that it was found in
 * @param loading whether reads from lower tiers were still under way, so that it is worth asking again
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record Found(List<String> tiers, byte[] places, boolean loading) {
    public byte[] encode() {
        Message out = Message.empty();
        return out.add(tiers, out::add).add(places).add(loading).toBytes();
    }

    public static Found decode(byte[] message, int entries) {
        Found found = Message.read(message, in -> new Found(in.list(in::text), in.array(), in.flag()));
        if (found.places.length != entries) {
            throw new IllegalArgumentException(
                    "the node was asked about " + entries + " entries, and answered for " + found.places.length);
        }
        return found;
    }

    /** The tier that had an entry; null for a miss. */
    public @Nullable String tier(int position) {
        return places[position] == 0 ? null : tiers.get(places[position] - 1);
    }
}
