package io.kvbridge.store.etcd;

import io.kvbridge.store.Member;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The nodes as etcd last gave them, and for a while those that vanished without a goodbye. Any thread may call.
 */
final class Roster {
    private final Duration grace;
    private final SortedMap<String, Member> byAddress = new TreeMap<>();
    /** For each node that etcd no longer has, the moment at which it stops counting. */
    private final Map<String, Long> vanished = new HashMap<>();

    private volatile List<Member> current = List.of();

    Roster(Duration grace) {
        this.grace = grace;
    }

    List<Member> current() {
        return current;
    }

    /** Whether etcd had this node when it was last heard. */
    synchronized boolean isListed(Member node) {
        return byAddress.containsKey(node.address()) && !vanished.containsKey(node.address());
    }

    synchronized Set<String> addresses() {
        return new HashSet<>(byAddress.keySet());
    }

    /** A null node has left. Changes show at the next {@link #publish}. */
    synchronized void set(String address, @Nullable Member node) {
        vanished.remove(address);
        byAddress.compute(address, (_, _) -> node);
    }

    synchronized void vanish(String address) {
        long end = System.nanoTime() + grace.toNanos();
        if (byAddress.containsKey(address) && vanished.putIfAbsent(address, end) == null) {
            CompletableFuture.delayedExecutor(grace.toNanos(), TimeUnit.NANOSECONDS, Runnable::run)
                    .execute(() -> drop(address, end));
        }
    }

    private synchronized void drop(String address, long end) {
        if (vanished.remove(address, end)) {
            byAddress.remove(address);
            publish();
        }
    }

    synchronized void publish() {
        List<Member> now = List.copyOf(byAddress.values());
        if (!now.equals(current)) {
            current = now;
        }
    }
}
