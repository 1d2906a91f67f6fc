package io.kvbridge.store.internal.client;

import io.kvbridge.store.internal.key.Stretch;
import io.kvbridge.store.internal.wire.Question;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The entries of a call that one question to one node is about.
 *
 * @param positions among the call's entries, rising
 * @param choice 0 if the node owns them, or how far down the line it comes
 */
record Share(String address, int choice, Stretch stretch, List<Integer> positions) {
    /** How many spans back a put looks for an entry of its prompt on the same node. */
    private static final int PARENT_SPANS = 8;

    /**
     * Deals entries out to the nodes that come at these places in their spans' lines. A span that has fewer nodes is
     * left out.
     */
    static List<Share> deal(
            Cluster cluster, Stretch stretch, BitSet wanted, int firstChoice, int endChoice, boolean forPut) {
        List<Share> shares = new ArrayList<>();
        Map<List<?>, Share> open = new HashMap<>();
        int position = wanted.nextSetBit(0);
        while (position >= 0) {
            long span = stretch.get(position).span();
            List<Integer> inSpan = new ArrayList<>();
            for (;
                    position >= 0 && stretch.get(position).span() == span && inSpan.size() < Question.MAX_ENTRIES;
                    position = wanted.nextSetBit(position + 1)) {
                inSpan.add(position);
            }
            List<String> nodes = cluster.nodesFor(span, endChoice, forPut);
            for (int choice = firstChoice; choice < nodes.size(); choice++) {
                List<?> name = List.of(nodes.get(choice), choice);
                Share share = open.get(name);
                if (share == null || share.positions.size() + inSpan.size() > Question.MAX_ENTRIES) {
                    share = new Share(nodes.get(choice), choice, stretch, new ArrayList<>());
                    open.put(name, share);
                    shares.add(share);
                }
                share.positions.addAll(inSpan);
            }
        }
        return shares;
    }

    List<Entry> entries() {
        List<Entry> entries = new ArrayList<>(positions.size());
        positions.forEach(position -> entries.add(stretch.get(position)));
        return entries;
    }

    /** The same node, for only some of the positions. */
    Share only(Predicate<Integer> kept) {
        return new Share(
                address, choice, stretch, positions.stream().filter(kept).toList());
    }

    /** The nearest earlier entry of the prompt that this node owns, if there is one close by. */
    @Nullable
    Key parent(Cluster cluster) {
        int spans = 0;
        for (int earlier = stretch.first() + positions.getFirst() - 1; earlier >= 0 && spans < PARENT_SPANS; spans++) {
            Entry entry = stretch.chain().get(earlier);
            if (cluster.nodesFor(entry.span(), 1, true).contains(address)) {
                return entry.key();
            }
            while (earlier >= 0 && stretch.chain().get(earlier).span() == entry.span()) {
                earlier--;
            }
        }
        return null;
    }
}
