package io.kvbridge.store.internal.node;

import io.kvbridge.Lease;
import io.kvbridge.store.internal.memory.Cache;
import io.kvbridge.store.internal.memory.Place;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryBuffer;
import io.kvbridge.store.spi.Key;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads entries from the lower tiers into memory. Whoever asks waits only as long as it likes; a read goes on
 * without it, and only the read's own end frees or publishes its slot.
 */
final class Refills {
    private static final Logger LOG = LoggerFactory.getLogger(Refills.class);

    /** A tier is not blamed for being slower than a wait as short as this. */
    private static final long FAIR_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final Cache cache;
    private final LowerTiers tiers;
    private final Map<Key, Read> reads = new ConcurrentHashMap<>();

    Refills(Cache cache, LowerTiers tiers) {
        this.cache = cache;
        this.tiers = tiers;
    }

    /**
     * Reads and holds the entries whose {@code ids} are 0, up to the first that no tier has.
     *
     * @param places gets 1 more than the tier's number for each entry that a tier is read for
     * @return whether it is worth asking again, because reads are making progress
     */
    boolean hold(List<Entry> entries, int[] ids, byte[] places, boolean shared, long deadlineNanos)
            throws InterruptedException {
        List<Integer> missing =
                IntStream.range(0, ids.length).filter(i -> ids[i] == 0).boxed().toList();
        List<Lane> lanes = tiers.lanes.stream()
                .filter(lane -> lane.readable() && (shared || !lane.tier.shared()))
                .toList();
        if (missing.isEmpty() || lanes.isEmpty()) {
            return false;
        }
        List<Entry> wanted = missing.stream().map(entries::get).toList();
        Key parent = missing.getFirst() == 0
                ? null
                : entries.get(missing.getFirst() - 1).key();
        List<Lane> found = find(wanted, lanes, deadlineNanos).stream()
                .takeWhile(Objects::nonNull)
                .map(Objects::requireNonNull)
                .toList();
        for (Lane lane : Set.copyOf(found)) {
            var _ = lane.reads.awaitAtMost(cache.budgetBytes() / 4, deadlineNanos);
        }
        List<Read> begun = begin(wanted, found, parent, deadlineNanos);
        boolean loading = false;
        try {
            for (Read read : begun) {
                if (!read.ended.await(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                    loading = read.lane.readable();
                    break;
                }
            }
            cache.hold(entries, ids, Cache.Purpose.REFILLED, 0);
        } finally {
            begun.forEach(Read::leave);
        }
        Map<Key, Lane> sources = new HashMap<>();
        begun.forEach(read -> sources.put(read.entry.key(), read.lane));
        for (int position : missing) {
            Lane lane = sources.get(entries.get(position).key());
            if (lane != null && ids[position] != 0) {
                places[position] = (byte) (1 + lane.number);
                lane.hits.increment();
            }
        }
        // Only so much is read at a time. If all of that arrived, asking again brings more.
        boolean allArrived =
                !begun.isEmpty() && missing.subList(0, begun.size()).stream().allMatch(i -> ids[i] != 0);
        return loading
                || (allArrived && missing.subList(0, found.size()).stream().anyMatch(i -> ids[i] == 0));
    }

    /** The first tier that has each entry, or null. */
    List<@Nullable Lane> find(List<Entry> entries, List<Lane> lanes, long deadlineNanos) throws InterruptedException {
        List<@Nullable Lane> sources = new ArrayList<>();
        for (Entry entry : entries) {
            Read read = reads.get(entry.key());
            sources.add(read == null ? null : read.lane);
        }
        for (Lane lane : lanes) {
            List<Integer> open = IntStream.range(0, entries.size())
                    .filter(i -> sources.get(i) == null)
                    .boxed()
                    .toList();
            if (!open.isEmpty()) {
                find(lane, open.stream().map(entries::get).toList(), deadlineNanos).stream()
                        .forEach(i -> sources.set(open.get(i), lane));
            }
        }
        return sources;
    }

    private static BitSet find(Lane lane, List<Entry> entries, long deadlineNanos) throws InterruptedException {
        long waitNanos = deadlineNanos - System.nanoTime();
        try {
            return CompletableFuture.supplyAsync(() -> lane.tier.find(entries), Thread::startVirtualThread)
                    .get(waitNanos, TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            if (waitNanos >= FAIR_WAIT_NANOS) {
                lane.rest();
            }
        } catch (ExecutionException e) {
            LOG.warn("The store's {} tier failed, and is skipped for a while", lane.tier.name(), e.getCause());
            lane.rest();
        }
        return new BitSet();
    }

    /** Starts the reads that are not under way, and returns all that the caller has joined. */
    private List<Read> begin(List<Entry> wanted, List<Lane> sources, @Nullable Key parent, long deadlineNanos)
            throws InterruptedException {
        List<Read> joined = new ArrayList<>();
        if (sources.isEmpty() || !cache.admission.tryLock(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS)) {
            return joined;
        }
        Map<Lane, List<EntryBuffer>> fresh = new LinkedHashMap<>();
        int[] ids = {};
        int next = 0;
        try {
            ids = cache.admit(wanted.subList(0, readableCount(wanted, sources)), parent, -1);
            Iterator<Place> places = cache.places(ids).iterator();
            for (; next < ids.length; next++) {
                Read read = ids[next] > 0
                        ? new Read(sources.get(next), wanted.get(next), ids[next], places.next())
                        : reads.get(wanted.get(next).key());
                if (read != null && ids[next] > 0) {
                    fresh.computeIfAbsent(read.lane, _ -> new ArrayList<>()).add(read);
                    reads.put(read.entry.key(), read);
                }
                if (read != null && read.join()) {
                    joined.add(read);
                }
            }
        } finally {
            cache.admission.unlock();
            cache.endFilling(Arrays.copyOfRange(ids, next, ids.length), false, 0);
            fresh.forEach((lane, buffers) -> lane.tier.read(buffers));
        }
        return joined;
    }

    /**
     * How many of the first entries to read. A tier that is given more than half the memory could keep it all by
     * hanging.
     */
    private int readableCount(List<Entry> wanted, List<Lane> sources) {
        long bytes = 0;
        for (int count = 0; count < sources.size(); count++) {
            Lane lane = sources.get(count);
            Entry entry = wanted.get(count);
            boolean underWay = reads.containsKey(entry.key());
            if (tiers.beingRemoved(entry.key())
                    || (!underWay && lane.reads.bytes() + bytes > cache.budgetBytes() / 2)) {
                return count;
            }
            bytes += underWay ? 0 : entry.bytes();
        }
        return sources.size();
    }

    /** One entry on its way in. It stays held until the tier and all who wait for it have left. */
    private final class Read implements EntryBuffer {
        final Lane lane;
        final Entry entry;
        final CountDownLatch ended = new CountDownLatch(1);
        private final int id;
        private final MemorySegment memory;
        private final Lease.Writing declared;
        private final AtomicInteger users = new AtomicInteger(1);
        private volatile boolean whole;

        Read(Lane lane, Entry entry, int id, Place place) {
            this.lane = lane;
            this.entry = entry;
            this.id = id;
            memory = place.memory();
            try (Lease lease = place.pool().claim(place.slot())) {
                declared = lease.writing(lease.view());
            }
            lane.reads.add(entry.bytes());
        }

        boolean join() {
            return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
        }

        void leave() {
            if (users.decrementAndGet() == 0 && whole) {
                cache.release(new int[] {id}, 0);
            }
        }

        @Override
        public Entry entry() {
            return entry;
        }

        @Override
        public MemorySegment memory() {
            return memory;
        }

        @Override
        public void end(boolean arrived) {
            try {
                declared.close();
                cache.endFilling(new int[] {id}, arrived, lane.bit);
                whole = arrived;
                reads.remove(entry.key(), this);
                leave();
            } finally {
                lane.reads.ended(entry.bytes());
                ended.countDown();
            }
        }
    }
}
