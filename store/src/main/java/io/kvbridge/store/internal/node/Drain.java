package io.kvbridge.store.internal.node;

import io.kvbridge.Lease;
import io.kvbridge.store.Batch;
import io.kvbridge.store.internal.client.Cluster;
import io.kvbridge.store.internal.client.Exchange;
import io.kvbridge.store.internal.client.Plan;
import io.kvbridge.store.internal.key.Stretch;
import io.kvbridge.store.internal.memory.Cache;
import io.kvbridge.store.internal.memory.Loan;
import io.kvbridge.store.internal.wire.Question;
import io.kvbridge.store.spi.Entry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** One run of moving a node's entries to their next owners, by putting them as any client would. */
final class Drain {
    private static final int BATCH_ENTRIES = 256;
    private static final long BATCH_BYTES = 256 << 20;

    /** A node that freezes in mid-copy costs this much of the drain's time, and is then skipped. */
    private static final Duration PUT_TIMEOUT = Duration.ofSeconds(30);

    private final Cluster others;
    private final Cache cache;
    private final Refills refills;
    private final Counters counters;
    private final long deadlineNanos;
    private boolean complete = true;

    Drain(Cluster others, Cache cache, Refills refills, Counters counters, long deadlineNanos) {
        this.others = others;
        this.cache = cache;
        this.refills = refills;
        this.counters = counters;
        this.deadlineNanos = deadlineNanos;
    }

    /** Returns whether every entry moved in time. */
    boolean run(List<Lane> lanes) throws InterruptedException {
        int[] ids = cache.mostValuableFirst();
        for (int from = 0; from < ids.length && inTime(); ) {
            List<Loan> loans = new ArrayList<>();
            for (long bytes = 0; from < ids.length && loans.size() < BATCH_ENTRIES && bytes < BATCH_BYTES; from++) {
                for (Loan loan : cache.lend(new int[] {ids[from]}, 0, 1)) {
                    loans.add(loan);
                    bytes += loan.entry().bytes();
                }
            }
            send(loans, true);
        }
        for (Lane lane : lanes) {
            if (!lane.tier.shared()) {
                sendAll(lane);
            }
        }
        return complete;
    }

    private boolean inTime() {
        boolean inTime =
                deadlineNanos - System.nanoTime() > 0 && !Thread.currentThread().isInterrupted();
        complete &= inTime;
        return inTime;
    }

    /** Those that are in memory have been sent, and the next owners will say that they need none of them again. */
    private void sendAll(Lane lane) throws InterruptedException {
        Iterator<Entry> entries = lane.tier.entries();
        while (entries.hasNext() && inTime()) {
            List<Entry> batch = new ArrayList<>();
            for (long bytes = 0;
                    entries.hasNext()
                            && batch.size() < BATCH_ENTRIES
                            && bytes < Math.min(BATCH_BYTES, cache.budgetBytes() / 4);
                    bytes += batch.getLast().bytes()) {
                batch.add(entries.next());
            }
            BitSet inMemory = cache.peek(batch);
            List<Entry> rest = IntStream.range(0, batch.size())
                    .filter(i -> !inMemory.get(i))
                    .mapToObj(batch::get)
                    .toList();
            while (!rest.isEmpty() && inTime()) {
                List<Entry> unread = sendLeading(rest);
                if (unread.size() == rest.size()) {
                    // A damaged entry is gone from the tier by now, and is no loss of the drain's.
                    leftBehind(lane.tier.find(unread.subList(0, 1)).cardinality());
                    unread = unread.subList(1, unread.size());
                }
                rest = unread;
            }
        }
    }

    /** Reads and sends entries up to the first that cannot be read, and returns those that are left. */
    private List<Entry> sendLeading(List<Entry> entries) throws InterruptedException {
        int[] held = new int[entries.size()];
        try {
            var _ = refills.hold(entries, held, new byte[held.length], false, deadlineNanos);
            send(cache.lend(held, 0, Long.MAX_VALUE), false);
            List<Entry> unread = IntStream.range(0, held.length)
                    .filter(i -> held[i] == 0)
                    .mapToObj(entries::get)
                    .toList();
            // Reading the disk through must not push out the entries that are still being asked for.
            cache.demote(entries);
            return unread;
        } finally {
            cache.release(held, 0);
        }
    }

    private void send(List<Loan> loans, boolean fromMemory) {
        Map<List<?>, List<Loan>> alike = loans.stream()
                .collect(Collectors.groupingBy(
                        loan -> List.of(loan.place().pool(), loan.entry().tenant(), fromMemory ? loan.uses() : 0)));
        List<Runnable> waits = new ArrayList<>();
        try {
            alike.values()
                    .forEach(some ->
                            waits.add(put(some, fromMemory ? some.getFirst().uses() : 0)));
        } finally {
            waits.forEach(Runnable::run);
        }
    }

    /** Starts a put, and returns what waits for it and ends the loans. */
    private Runnable put(List<Loan> loans, int uses) {
        Lease lease = loans.getFirst()
                .place()
                .pool()
                .claim(loans.stream().mapToInt(loan -> loan.place().slot()).toArray());
        Stretch entries = new Stretch(loans.stream().map(Loan::entry).toList(), 0);
        Plan plan = Plan.of(entries, entries.get(0).bytes(), lease.view(), new Question.Writer(0, 0, uses));
        Batch put = Exchange.start(
                others,
                plan,
                Duration.ofNanos(Math.clamp(deadlineNanos - System.nanoTime(), 1, PUT_TIMEOUT.toNanos())));
        return () -> {
            var _ = put.await();
            lease.close();
            loans.forEach(loan -> cache.giveBack(loan.id(), 0));
            long moved = IntStream.range(0, loans.size()).filter(put::done).count();
            counters.drainedEntries.add(moved);
            leftBehind(loans.size() - moved);
        };
    }

    private void leftBehind(long entries) {
        counters.undrainedEntries.add(entries);
        complete &= entries == 0;
    }
}
