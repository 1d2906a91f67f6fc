package io.kvbridge.store.internal.node;

import io.kvbridge.store.internal.memory.Cache;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * What look-ups have promised. A hold protects no copy, since each get holds its entries by itself. So one that
 * has run out is simply dropped when the next question comes.
 */
final class Holds {
    /** The most entries in all holds together, counting each hold as at least {@link #LEAST_SIZE}. */
    private static final long MAX_SIZE = 1 << 24;

    private static final int LEAST_SIZE = 64;

    private final Cache cache;
    private final Counters counters;
    private final Map<Long, Hold> byId = new HashMap<>();
    private final TreeSet<Hold> byEnd =
            new TreeSet<>(Comparator.<Hold>comparingLong(hold -> hold.endNanos).thenComparingLong(hold -> hold.id));
    private final long originNanos = System.nanoTime();
    private long size;

    private static final class Hold {
        final long id;
        final int[] entries;
        final long endNanos;

        Hold(long id, int[] entries, long endNanos) {
            this.id = id;
            this.entries = entries;
            this.endNanos = endNanos;
        }
    }

    Holds(Cache cache, Counters counters) {
        this.cache = cache;
        this.counters = counters;
    }

    /** Takes over entries that the caller holds. Past the limit, or with no heap, it lets them go, and returns false. */
    synchronized boolean add(long id, int[] entries, Duration duration) {
        Hold hold = null;
        try {
            if (size < MAX_SIZE && !byId.containsKey(id)) {
                hold = new Hold(id, entries, System.nanoTime() - originNanos + duration.toNanos());
                byEnd.add(hold);
                byId.put(id, hold);
                size += Math.max(LEAST_SIZE, entries.length);
                return true;
            }
        } catch (OutOfMemoryError e) {
            if (hold != null) {
                byEnd.remove(hold);
            }
        }
        cache.release(entries, 0);
        return false;
    }

    synchronized void release(long id, int keep) {
        Hold hold = byId.get(id);
        if (hold != null) {
            cache.release(hold.entries, keep);
            if (IntStream.of(hold.entries).allMatch(entry -> entry == 0)) {
                byId.remove(id);
                byEnd.remove(hold);
                size -= Math.max(LEAST_SIZE, hold.entries.length);
            }
        }
    }

    synchronized void dropExpired() {
        while (!byEnd.isEmpty() && byEnd.first().endNanos <= System.nanoTime() - originNanos) {
            release(byEnd.first().id, 0);
            counters.expiredHolds.increment();
        }
    }

    synchronized int count() {
        return byId.size();
    }
}
