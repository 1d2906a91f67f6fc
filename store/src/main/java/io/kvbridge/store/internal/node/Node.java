package io.kvbridge.store.internal.node;

import io.kvbridge.Bridge;
import io.kvbridge.Call;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Service;
import io.kvbridge.spi.Retry;
import io.kvbridge.store.Member;
import io.kvbridge.store.Members;
import io.kvbridge.store.Tier;
import io.kvbridge.store.internal.client.Cluster;
import io.kvbridge.store.internal.memory.Cache;
import io.kvbridge.store.internal.wire.Figures;
import io.kvbridge.store.internal.wire.Found;
import io.kvbridge.store.internal.wire.Granted;
import io.kvbridge.store.internal.wire.Question;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.TierDriver;
import java.time.Duration;
import java.util.BitSet;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Answers a node's questions. Each runs on a thread of the bridge's callback executor, and may wait there for a
 * tier.
 */
public final class Node {
    private static final byte[] EMPTY = {};
    private static final byte IN_MEMORY = 1;

    /** How long a drain waits for puts that were admitted before it. */
    private static final long LAST_PUTS_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Bridge bridge;
    private final String address;
    private final Cache cache;
    private final Counters counters = new Counters();
    private final LowerTiers tiers;
    private final List<String> tierNames;
    private final Holds holds;
    private final Intake intake;
    private final Refills refills;
    private final @Nullable Members members;
    private final AtomicBoolean draining = new AtomicBoolean();
    private final Service service;
    private final Members.Registration registration;

    private Node(Bridge bridge, Cache cache, List<TierDriver> drivers, @Nullable Members members) {
        this.bridge = bridge;
        this.cache = cache;
        this.members = members;
        Member self = Member.of(
                bridge.address()
                        .orElseThrow(() -> new IllegalStateException("a store's node needs a bridge that listens")),
                cache.budgetBytes() / 0x1p30);
        address = self.address();
        tiers = new LowerTiers(cache, drivers);
        tierNames = Stream.concat(Stream.of("memory"), drivers.stream().map(Tier::name))
                .toList();
        holds = new Holds(cache, counters);
        intake = new Intake(bridge, cache, tiers, counters);
        refills = new Refills(cache, tiers);
        service = bridge.serve(Question.SERVICE, this::answer);
        registration = members == null ? () -> {} : members.join(self);
    }

    public static Node start(Bridge bridge, Cache cache, List<TierDriver> tiers, @Nullable Members members) {
        return new Node(bridge, cache, tiers, members);
    }

    private CompletionStage<byte[]> answer(Call call) {
        try {
            Question question = Question.decode(call.message());
            holds.dropExpired();
            return CompletableFuture.completedStage(answer(question, call));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return CompletableFuture.failedStage(e);
        }
    }

    private byte[] answer(Question question, Call call) throws InterruptedException {
        return switch (question) {
            case Question.Peek peek -> peek(peek).encode();
            case Question.Lookup lookup -> lookup(lookup, call).encode();
            case Question.Get get -> get(get, call).encode();
            case Question.Put put -> intake.put(put, call.abandoned()).encode();
            case Question.Status _ -> new Figures(figures()).encode();
            case Question.Ping _ -> EMPTY;
            case Question.Release release -> {
                holds.release(release.hold(), release.keep());
                yield EMPTY;
            }
            case Question.Remove remove -> {
                tiers.remove(remove.entries());
                yield EMPTY;
            }
            case Question.Demote demote -> {
                cache.demote(demote.entries());
                yield EMPTY;
            }
            case Question.Drain drain -> {
                if (!drain(drain.members(), drain.timeout())) {
                    throw new IllegalStateException("it has moved " + counters.drainedEntries.sum()
                            + " entries, and not all: the time ran out, or the other nodes did not take them");
                }
                yield new Figures(figures()).encode();
            }
        };
    }

    private Found peek(Question.Peek peek) throws InterruptedException {
        List<Entry> entries = peek.entries();
        intake.endSettled(entries);
        BitSet ready = cache.peek(entries);
        byte[] places = new byte[entries.size()];
        ready.stream().forEach(position -> places[position] = IN_MEMORY);
        List<Integer> missing = IntStream.range(0, places.length)
                .filter(i -> !ready.get(i) && !tiers.beingRemoved(entries.get(i).key()))
                .boxed()
                .toList();
        List<Lane> own = tiers.lanes.stream()
                .filter(lane -> lane.readable() && !lane.tier.shared())
                .toList();
        List<@Nullable Lane> sources =
                refills.find(missing.stream().map(entries::get).toList(), own, after(peek.patience()));
        for (int i = 0; i < missing.size(); i++) {
            Lane lane = sources.get(i);
            places[missing.get(i)] = (byte) (lane == null ? 0 : 1 + lane.number);
        }
        return new Found(tierNames, places, false);
    }

    private Found lookup(Question.Lookup lookup, Call call) throws InterruptedException {
        int[] ids = new int[lookup.entries().size()];
        Found found = hold(lookup.entries(), ids, Cache.Purpose.LOOKUP, lookup.shared(), lookup.patience());
        int held = 0;
        int inMemory = 0;
        for (byte place : found.places()) {
            held += place == 0 ? 0 : 1;
            inMemory += place == IN_MEMORY ? 1 : 0;
        }
        boolean refused = held > 0 && !holds.add(lookup.hold(), ids, lookup.holdFor());
        if (lookup.shared()) {
            counters.lookupKeys.add(ids.length);
        }
        counters.memoryHits.add(inMemory);
        if (refused) {
            return new Found(tierNames, new byte[ids.length], false);
        }
        var _ = call.abandoned().thenRun(() -> holds.release(lookup.hold(), 0));
        return found;
    }

    /** Holds what it can of the entries, and fills in their numbers. If it throws, it holds nothing. */
    private Found hold(List<Entry> entries, int[] ids, Cache.Purpose purpose, boolean shared, Duration patience)
            throws InterruptedException {
        try {
            intake.endSettled(entries);
            cache.hold(entries, ids, purpose, tiers.forgetful);
            byte[] places = new byte[ids.length];
            boolean loading = !tiers.lanes.isEmpty() && refills.hold(entries, ids, places, shared, after(patience));
            for (int i = 0; i < ids.length; i++) {
                places[i] = ids[i] != 0 && places[i] == 0 ? IN_MEMORY : places[i];
            }
            tiers.writeBehind(ids);
            return new Found(tierNames, places, loading);
        } catch (InterruptedException | RuntimeException | Error e) {
            cache.release(ids, 0);
            throw e;
        }
    }

    /** The entries stay held until the grant has settled, however long the reader takes. */
    private Granted get(Question.Get get, Call call) throws InterruptedException {
        int[] ids = new int[get.entries().size()];
        boolean loading = hold(get.entries(), ids, Cache.Purpose.GET, get.shared(), get.patience())
                .loading();
        EntryGrant granted;
        try {
            if (IntStream.of(ids).allMatch(id -> id == 0)) {
                return new Granted(List.of(), Collections.nCopies(ids.length, Granted.Seat.NONE), loading, false);
            }
            granted = EntryGrant.of(bridge, cache.places(ids), false, get.timeout());
        } catch (RuntimeException | Error e) {
            cache.release(ids, 0);
            throw e;
        }
        List<Granted.Seat> seats;
        try {
            Iterator<Granted.Seat> next = granted.seats().iterator();
            seats = IntStream.of(ids)
                    .mapToObj(id -> id == 0 ? Granted.Seat.NONE : next.next())
                    .toList();
        } finally {
            releaseWhenSettled(granted.grant(), ids);
        }
        var _ = call.abandoned().thenRun(granted.grant()::cancel);
        return new Granted(List.of(granted.grant().ticket()), seats, loading, false);
    }

    private void releaseWhenSettled(Grant grant, int[] ids) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                var _ = grant.settled().thenRun(() -> {
                    cache.release(ids, 0);
                    grant.poll().ifPresent(counters::countGet);
                });
                return;
            } catch (OutOfMemoryError e) {
                Retry.pauseOrThrow(startNanos, e);
            }
        }
    }

    private static long after(Duration duration) {
        return System.nanoTime() + duration.toNanos();
    }

    public SortedMap<String, Long> figures() {
        SortedMap<String, Long> figures = new TreeMap<>();
        if (cache.intact()) {
            holds.dropExpired();
            var _ = intake.anyUnsettled();
            cache.addFigures(figures);
        }
        counters.addFigures(figures);
        tiers.lanes.forEach(lane -> lane.addFigures(figures));
        figures.put("holds", (long) holds.count());
        figures.put("draining", intake.refusing() ? 1L : 0L);
        figures.put("healthy", cache.intact() && bridge.healthy() ? 1L : 0L);
        return Collections.unmodifiableSortedMap(figures);
    }

    public boolean flush(Duration timeout) {
        var _ = intake.anyUnsettled();
        return tiers.flush(after(timeout));
    }

    /** Moves the entries to the named nodes, or to this one's own members if no other is named. */
    public boolean drain(List<Member> named, Duration timeout) {
        long deadlineNanos = after(timeout);
        List<Member> others =
                !without(named).isEmpty() || members == null ? without(named) : without(members.current());
        if (others.isEmpty()) {
            throw new IllegalStateException("the node knows no other node to drain to; name the store's nodes");
        }
        if (!draining.compareAndSet(false, true)) {
            throw new IllegalStateException("the node is draining already");
        }
        Cluster cluster =
                new Cluster(bridge, () -> others, Cluster.DEFAULT_ANSWER_TIMEOUT.multipliedBy(5), Options.defaults());
        try {
            intake.refuse();
            for (long start = System.nanoTime();
                    intake.anyUnsettled()
                            && System.nanoTime() - start < Math.min(LAST_PUTS_NANOS, timeout.toNanos() / 2); ) {
                Thread.sleep(5);
            }
            boolean complete = new Drain(cluster, cache, refills, counters, deadlineNanos).run(tiers.lanes);
            if (complete) {
                registration.close();
            }
            return complete;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } finally {
            cluster.close();
            draining.set(false);
        }
    }

    private List<Member> without(List<Member> all) {
        return all.stream().filter(member -> !member.address().equals(address)).toList();
    }

    public void close() {
        service.close();
        intake.refuse();
        registration.close();
        tiers.close();
        if (cache.intact()) {
            cache.close();
        }
    }
}
