package io.kvbridge.store.internal.node;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Outcome;
import io.kvbridge.spi.Retry;
import io.kvbridge.store.internal.memory.Cache;
import io.kvbridge.store.internal.wire.Granted;
import io.kvbridge.store.internal.wire.Question;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/**
 * A node's puts. The entries that a put adds get one write grant, and appear when it has succeeded. The other
 * ranks of the same engine are given seats in that grant, so the bridge sees to it that every byte is filled
 * exactly once.
 */
final class Intake {
    private final Bridge bridge;
    private final Cache cache;
    private final LowerTiers tiers;
    private final Counters counters;
    private final Map<Key, Filling> filling = new ConcurrentHashMap<>();
    private final Set<Fill> fills = ConcurrentHashMap.newKeySet();
    private volatile boolean refusing;

    /**
     * One entry of a fill.
     *
     * @param ranks those that have been given its seat; guarded by the admission lock
     */
    private record Filling(Fill fill, Granted.Seat seat, Set<Integer> ranks) {}

    Intake(Bridge bridge, Cache cache, LowerTiers tiers, Counters counters) {
        this.bridge = bridge;
        this.cache = cache;
        this.tiers = tiers;
        this.counters = counters;
    }

    Granted put(Question.Put put, CompletionStage<?> abandoned) throws InterruptedException {
        long deadlineNanos = System.nanoTime() + put.patience().toNanos();
        tiers.awaitBacklog(System.nanoTime() + put.patience().toNanos() / 2);
        endSettled(put.entries());
        List<Fill> joined = new ArrayList<>();
        List<Granted.Seat> seats =
                new ArrayList<>(Collections.nCopies(put.entries().size(), Granted.Seat.NONE));
        boolean refused = false;
        if (cache.admission.tryLock(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS)) {
            try {
                refused = refusing;
                if (!refused) {
                    admit(put, joined, seats);
                }
            } finally {
                cache.admission.unlock();
            }
        }
        counters.droppedEntries.add(refused ? 0 : Collections.frequency(seats, Granted.Seat.NONE));
        var _ = abandoned.thenRun(() -> joined.forEach(fill -> fill.grant.cancel()));
        return new Granted(joined.stream().map(fill -> fill.grant.ticket()).toList(), seats, false, refused);
    }

    private void admit(Question.Put put, List<Fill> joined, List<Granted.Seat> seats) {
        int[] ids = cache.admit(put.entries(), put.parent(), put.writer().movedUses());
        beginFill(put, ids);
        for (int i = 0; i < ids.length && ids[i] != 0; i++) {
            Filling entry = filling.get(put.entries().get(i).key());
            if (entry != null
                    && entry.fill.division == put.writer().division()
                    && entry.ranks.add(put.writer().rank())) {
                if (!joined.contains(entry.fill)) {
                    joined.add(entry.fill);
                }
                seats.set(i, new Granted.Seat(joined.indexOf(entry.fill), entry.seat.part(), entry.seat.block()));
            } else {
                seats.set(i, Granted.Seat.NOT_NEEDED);
            }
        }
    }

    private void beginFill(Question.Put put, int[] ids) {
        EntryGrant granted = null;
        Fill fill;
        try {
            int[] fresh = IntStream.of(ids).filter(id -> id > 0).toArray();
            if (fresh.length == 0) {
                return;
            }
            granted = EntryGrant.of(bridge, cache.places(fresh), true, put.timeout());
            fill = new Fill(granted.grant(), fresh, put.writer().division());
        } catch (RuntimeException | Error e) {
            // Nobody has the ticket yet, so nothing can write.
            if (granted != null) {
                granted.grant().cancel();
            }
            cache.endFilling(ids, false, 0);
            throw e;
        }
        try {
            fills.add(fill);
            Iterator<Granted.Seat> seats = granted.seats().iterator();
            for (int i = 0; i < ids.length; i++) {
                if (ids[i] > 0) {
                    Key key = put.entries().get(i).key();
                    filling.put(key, new Filling(fill, seats.next(), new HashSet<>()));
                    fill.keys.add(key);
                }
            }
        } finally {
            Retry.run(fill.endOnSettling);
        }
    }

    /**
     * A writer can hear of its success before the grant's callback has run. This makes its entries visible to its
     * next question all the same.
     */
    void endSettled(List<Entry> entries) {
        for (int i = 0; i < entries.size() && !filling.isEmpty(); i++) {
            Filling entry = filling.get(entries.get(i).key());
            if (entry != null) {
                entry.fill.endIfSettled();
            }
        }
    }

    /** Ends the puts that have settled, and returns whether any is left. */
    boolean anyUnsettled() {
        fills.forEach(Fill::endIfSettled);
        return !fills.isEmpty();
    }

    /** No put is admitted after this has returned. */
    void refuse() {
        cache.admission.lock();
        try {
            refusing = true;
        } finally {
            cache.admission.unlock();
        }
    }

    boolean refusing() {
        return refusing;
    }

    private final class Fill {
        final Grant grant;
        final long division;
        final Queue<Key> keys = new ConcurrentLinkedQueue<>();
        final Runnable endOnSettling = this::endOnSettling;
        private final int[] ids;
        private boolean ended;

        Fill(Grant grant, int[] ids, long division) {
            this.grant = grant;
            this.ids = ids;
            this.division = division;
        }

        private void endOnSettling() {
            var _ = grant.settled().thenAccept(Retry.action(this::end));
        }

        void endIfSettled() {
            grant.poll().ifPresent(this::end);
        }

        synchronized void end(Outcome outcome) {
            if (!ended) {
                ended = true;
                cache.endFilling(ids, outcome.succeeded(), 0);
                if (outcome.succeeded()) {
                    try {
                        counters.storedEntries.add(ids.length);
                        tiers.writeBehind(ids);
                    } finally {
                        cache.release(ids, 0);
                    }
                } else {
                    counters.failedPuts.increment();
                }
            }
            keys.forEach(key -> filling.computeIfPresent(key, (_, entry) -> entry.fill.equals(this) ? null : entry));
            fills.remove(this);
        }
    }
}
