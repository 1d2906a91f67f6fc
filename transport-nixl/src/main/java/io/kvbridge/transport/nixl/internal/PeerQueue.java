package io.kvbridge.transport.nixl.internal;

import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.stream.Stream;

/**
 * One peer's reads, oldest first. Only its reader's thread touches it. A call that runs out of memory loses no
 * read.
 */
final class PeerQueue {
    /** The first few take turns, so that they end in order and yet a short one can pass a long one. */
    static final int ACTIVE_READS = 4;

    private final String peer;
    private final NixlRead[] active = new NixlRead[ACTIVE_READS];
    private final SequencedSet<NixlRead> waiting = new LinkedHashSet<>();
    private int activeCount;

    PeerQueue(String peer) {
        this.peer = peer;
    }

    String peer() {
        return peer;
    }

    /** It does nothing if the read is here already. */
    void add(NixlRead read) {
        if (contains(read)) {
            return;
        }
        if (activeCount < ACTIVE_READS && waiting.isEmpty()) {
            active[activeCount++] = read;
        } else {
            waiting.add(read);
        }
    }

    void remove(NixlRead read) {
        int index = indexOf(read);
        if (index < 0) {
            waiting.remove(read);
        } else {
            System.arraycopy(active, index + 1, active, index, --activeCount - index);
            Arrays.fill(active, activeCount, ACTIVE_READS, null);
        }
    }

    boolean contains(NixlRead read) {
        return indexOf(read) >= 0 || waiting.contains(read);
    }

    boolean isEmpty() {
        return activeCount == 0 && waiting.isEmpty();
    }

    /** Lets waiting reads take the free turns, copies out the active ones, and returns their count. */
    int copyActive(NixlRead[] into) {
        for (; activeCount < ACTIVE_READS && !waiting.isEmpty(); activeCount++) {
            active[activeCount] = waiting.removeFirst();
        }
        System.arraycopy(active, 0, into, 0, activeCount);
        return activeCount;
    }

    Stream<NixlRead> active() {
        return Arrays.stream(active, 0, activeCount);
    }

    /** A copy, which a removal leaves as it is. */
    List<NixlRead> all() {
        return Stream.concat(active(), waiting.stream()).toList();
    }

    private int indexOf(NixlRead read) {
        for (int i = 0; i < activeCount; i++) {
            if (active[i].equals(read)) {
                return i;
            }
        }
        return -1;
    }
}
