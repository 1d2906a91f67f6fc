package io.kvbridge.transport.nixl.internal;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.stream.Stream;

/** One peer's pulls, oldest first. Only its reader's thread touches it. */
final class PullQueue {
    /** The first few take turns, so that they end in order and yet a short one can pass a long one. */
    static final int ACTIVE_PULLS = 4;

    private final String peer;
    private final List<Pull> active = new ArrayList<>(ACTIVE_PULLS);
    private final SequencedSet<Pull> waiting = new LinkedHashSet<>();

    PullQueue(String peer) {
        this.peer = peer;
    }

    String peer() {
        return peer;
    }

    void add(Pull pull) {
        (active.size() < ACTIVE_PULLS ? active : waiting).add(pull);
    }

    void remove(Pull pull) {
        if (!active.remove(pull)) {
            waiting.remove(pull);
        } else if (!waiting.isEmpty()) {
            active.add(waiting.removeFirst());
        }
    }

    boolean contains(Pull pull) {
        return active.contains(pull) || waiting.contains(pull);
    }

    boolean isEmpty() {
        return active.isEmpty();
    }

    /** Copies out the active pulls, and returns their count. It allocates nothing, since a reader spins on it. */
    int copyActive(Pull[] into) {
        active.toArray(into);
        return active.size();
    }

    Stream<Pull> active() {
        return active.stream();
    }

    /** A copy, which a removal leaves as it is. */
    List<Pull> all() {
        return Stream.concat(active.stream(), waiting.stream()).toList();
    }
}
