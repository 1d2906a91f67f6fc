package io.kvbridge.store.internal.node;

import io.kvbridge.spi.Retry;
import io.kvbridge.store.internal.memory.Cache;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import io.kvbridge.store.spi.TierDriver;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** Writes entries to the tiers below memory, and removes them there. */
final class LowerTiers {
    private static final int FLUSH_BATCH = 256;

    final List<Lane> lanes;

    /** A bit for each tier of this node's own, which drops its oldest entries when it is full. */
    final int forgetful;

    private final Cache cache;

    /** How many removals of each key are under way. */
    private final Map<Key, Integer> removing = new ConcurrentHashMap<>();

    private volatile boolean closed;

    LowerTiers(Cache cache, List<TierDriver> tiers) {
        this.cache = cache;
        lanes = IntStream.range(0, tiers.size())
                .mapToObj(index -> new Lane(cache, tiers.get(index), index + 1))
                .toList();
        forgetful = lanes.stream()
                .filter(lane -> !lane.tier.shared())
                .mapToInt(lane -> lane.bit)
                .sum();
    }

    /**
     * Starts to write entries that the caller holds. One that a tier has no room for is offered again when it is
     * next used.
     */
    void writeBehind(int[] ids) {
        lanes.forEach(lane -> lane.write(ids));
    }

    void awaitBacklog(long deadlineNanos) throws InterruptedException {
        for (Lane lane : lanes) {
            var _ = lane.writes.awaitAtMost(lane.comfortableBytes(), deadlineNanos);
        }
    }

    /** Writes all that the tiers lack, each at its own pace, and returns whether they took it in time. */
    boolean flush(long deadlineNanos) {
        int[] ids = lanes.isEmpty() ? new int[0] : cache.mostValuableFirst();
        List<CompletableFuture<Boolean>> flushes = lanes.stream()
                .map(lane -> CompletableFuture.supplyAsync(
                        () -> flush(lane, ids, deadlineNanos), Thread::startVirtualThread))
                .toList();
        return flushes.stream().filter(CompletableFuture::join).count() == lanes.size();
    }

    private boolean flush(Lane lane, int[] ids, long deadlineNanos) {
        try {
            // Writes that are under way may yet fail, and their entries then need offering again.
            boolean inTime = lane.writes.awaitAtMost(0, deadlineNanos);
            long failedBefore = lane.failedWrites.sum();
            for (int from = 0; from < ids.length && inTime; from += FLUSH_BATCH) {
                int[] some = Arrays.copyOfRange(ids, from, Math.min(ids.length, from + FLUSH_BATCH));
                boolean more = true;
                while (more && inTime) {
                    more = lane.write(some) > 0 && lane.failedWrites.sum() == failedBefore;
                    inTime = lane.writes.awaitAtMost(lane.comfortableBytes(), deadlineNanos)
                            && deadlineNanos - System.nanoTime() > 0;
                }
            }
            return inTime && lane.writes.awaitAtMost(0, deadlineNanos) && lane.failedWrites.sum() == failedBefore;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** Such an entry must not be read back, since a tier may still have it. */
    boolean beingRemoved(Key key) {
        return removing.containsKey(key);
    }

    /** Deletes entries from memory, and then from each tier once no write of them is in flight. */
    void remove(List<Entry> entries) throws InterruptedException {
        Deque<Key> marked = new ArrayDeque<>(entries.size());
        Runnable unmark = () -> {
            for (; !marked.isEmpty(); marked.pop()) {
                removing.computeIfPresent(marked.getFirst(), (_, count) -> count == 1 ? null : count - 1);
            }
        };
        try {
            for (Entry entry : entries) {
                removing.merge(entry.key(), 1, Integer::sum);
                marked.push(entry.key());
            }
            awaitWrites(removeFromMemory(entries));
            List<String> failed = lanes.stream()
                    .filter(lane -> !lane.tier.remove(entries))
                    .map(lane -> lane.tier.name())
                    .toList();
            if (!failed.isEmpty()) {
                throw new IllegalStateException("the entries could not be removed from " + String.join(" and ", failed)
                        + ", so they may come back");
            }
        } finally {
            Retry.run(unmark);
        }
    }

    /**
     * Under the admission lock, every refill has either been admitted and is dropped here, or will see the removal.
     */
    private int[] removeFromMemory(List<Entry> entries) {
        cache.admission.lock();
        try {
            return cache.remove(entries);
        } finally {
            cache.admission.unlock();
        }
    }

    private void awaitWrites(int[] removed) throws InterruptedException {
        try {
            for (long pause = 1; !cache.isOnlyBorrower(removed) && !closed; pause = Math.min(2 * pause, 100)) {
                Thread.sleep(pause);
            }
        } finally {
            for (int id : removed) {
                cache.giveBack(id, 0);
            }
        }
    }

    void close() {
        closed = true;
        lanes.forEach(lane -> lane.tier.close());
    }
}
