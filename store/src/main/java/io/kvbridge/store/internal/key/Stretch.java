package io.kvbridge.store.internal.key;

import io.kvbridge.store.spi.Entry;
import java.util.List;

/**
 * The entries of a call, with those that come before them in their prompt.
 *
 * @param chain ends with the call's last entry
 * @param first the position in the chain of the call's first entry
 */
public record Stretch(List<Entry> chain, int first) {
    public int size() {
        return chain.size() - first;
    }

    public Entry get(int position) {
        return chain.get(first + position);
    }

    public Stretch range(int from, int to) {
        return new Stretch(chain.subList(0, first + to), first + from);
    }
}
