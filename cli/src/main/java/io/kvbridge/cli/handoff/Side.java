package io.kvbridge.cli.handoff;

import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.peer.Waits;
import io.kvbridge.kv.Handoff;
import io.kvbridge.kv.Shard;
import io.kvbridge.kv.Slots;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All the ranks of prefill, or of decode, in one process. A chunk is staged, then granted (by the server) or copied (by
 * the client), then concluded. Only the middle step is timed. One thread at a time may call.
 */
final class Side {
    /** Releasing follows settlement at once, so a lease that takes this long has leaked. */
    private static final Duration RELEASE_LIMIT = Duration.ofSeconds(10);

    private final CachePlan plan;
    private final boolean prefill;
    private final List<Pool> allocated = new ArrayList<>();
    private final List<Rank> ranks = new ArrayList<>();
    private @Nullable Staged staged;

    Side(LocalBridge node, CachePlan plan, boolean prefill) {
        this.plan = plan;
        this.prefill = prefill;
        try {
            for (Shard shard : plan.shards(prefill)) {
                ranks.add(new Rank(node.bridge(), shard, plan.checksByValue(), kind -> {
                    allocated.add(node.allocate(
                            plan.job().placement(),
                            shard.planeCount(kind),
                            shard.blockBytes(kind),
                            plan.poolBlocks(shard, kind)));
                    return allocated.getLast();
                }));
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            allocated.forEach(Pool::retire);
            throw e;
        }
    }

    /** Claims shuffled blocks for the chunk, and on prefill fills them. */
    void stage(Chunk chunk) {
        if (staged != null) {
            throw Failure.failed("the blocks of the last chunk have not come back");
        }
        Failure.require(
                chunk.tokens() >= 1 && chunk.tokens() <= plan.chunkTokens(), "the chunk does not fit the pools");
        boolean gated = prefill && (plan.job().layerwise() || chunk.holdBack());
        Staged next = new Staged();
        staged = next;
        ranks.forEach(rank -> next.slots.add(rank.claim(chunk)));
        next.lateWrites = pools().mapToLong(pool -> prefill ? pool.prepareToSend(gated) : pool.prepareToReceive())
                .sum();
        if (gated) {
            next.layers = new Layers(plan.shards(true).getFirst(), chunk.holdBack());
            next.slots.replaceAll(next.layers::gate);
        }
    }

    /** Grants the staged chunk, and returns the tickets by {@link #ticketKey}. */
    Map<Integer, String> grant(Options options) {
        Staged chunk = unstarted();
        Map<Integer, String> tickets = new HashMap<>();
        forEachRange(chunk, (slots, range) -> {
            Optional<Grant> grant = prefill
                    ? plan.routes().grantRead(slots, options)
                    : Optional.of(plan.routes().grantWrite(slots, options));
            grant.ifPresent(made -> {
                chunk.operations.add(made);
                tickets.put(
                        ticketKey(range, slots.shard().rank()), made.ticket().encode());
            });
        });
        started(chunk);
        return tickets;
    }

    /** Starts to read or to push the staged chunk with the other side's tickets. */
    Operation copy(Map<Integer, String> encoded, Options options) {
        Staged chunk = unstarted();
        forEachRange(chunk, (slots, range) -> {
            Map<Integer, Ticket> tickets = new HashMap<>();
            for (Shard peer : plan.shards(!prefill)) {
                String ticket = encoded.get(ticketKey(range, peer.rank()));
                if (ticket != null) {
                    tickets.put(peer.rank(), Ticket.decode(ticket));
                }
            }
            chunk.operations.add(
                    prefill
                            ? plan.routes().write(tickets, slots, options)
                            : plan.routes().read(tickets, slots, options));
        });
        return started(chunk);
    }

    private void forEachRange(Staged chunk, BiConsumer<Slots, Integer> action) {
        for (Slots slots : chunk.slots) {
            List<Slots> ranges = plan.ranges(slots);
            IntStream.range(0, ranges.size()).forEach(range -> action.accept(ranges.get(range), range));
        }
    }

    private static int ticketKey(int range, int rank) {
        return range * HandoffJob.MAX_RANKS + rank;
    }

    private Staged unstarted() {
        if (staged == null || !staged.operations.isEmpty()) {
            throw Failure.failed("no chunk is waiting to move");
        }
        return staged;
    }

    private Operation started(Staged chunk) {
        chunk.whole = Handoff.all(chunk.operations);
        if (chunk.layers != null) {
            chunk.layers.compute(layer -> ranks.forEach(rank -> rank.finishLayer(layer)));
        }
        return chunk.whole;
    }

    boolean hasChunk() {
        return staged != null;
    }

    Landed landed() {
        return prefill ? Landed.NOWHERE : pools().map(MarkedPool::landed).reduce(Landed.NOWHERE, Landed::plus);
    }

    /**
     * Takes the chunk's blocks back as an engine would: it closes the leases, and overwrites the blocks the moment that
     * they are released. A destination that succeeded is checked on the way.
     *
     * @param patience how long the chunk has to end by itself before it is cancelled
     */
    Ending conclude(Duration patience) {
        Staged chunk = staged;
        if (chunk == null) {
            throw Failure.failed("no chunk is staged");
        }
        Operation whole = Objects.requireNonNullElseGet(chunk.whole, () -> Handoff.all(chunk.operations));
        if (!Waits.within(whole.verdict(), patience)) {
            whole.cancel();
        }
        chunk.stopComputing();
        chunk.slots.forEach(Slots::close);
        Outcome outcome = whole.await();
        boolean arrived = chunk.whole != null && outcome.succeeded();
        Landed landed = landed();
        long corruptBytes = 0;
        if (chunk.slots.stream().allMatch(slots -> Waits.within(slots.released(), RELEASE_LIMIT))) {
            corruptBytes = pools().mapToLong(pool -> pool.takeBack(arrived && !prefill))
                    .sum();
            staged = null;
        }
        Reason reason = chunk.whole == null ? Reason.CANCELLED : outcome.reason();
        return new Ending(
                reason.name(), outcome.detail(), outcome.path(), landed, new Tally(corruptBytes, chunk.lateWrites, 0));
    }

    /** Checks every block, once the run is over. */
    Tally audit() {
        return pools().map(MarkedPool::audit).reduce(Tally.CLEAN, Tally::plus);
    }

    CompletionStage<?> retire() {
        if (staged != null) {
            staged.stopComputing();
        }
        return Handoff.all(allocated.stream().map(Pool::retire).toList()).settled();
    }

    Stream<MarkedPool> pools() {
        return ranks.stream().flatMap(rank -> rank.pools().stream());
    }

    /** The chunk whose blocks are out. */
    private static final class Staged {
        private final List<Slots> slots = new ArrayList<>();
        private final List<Operation> operations = new ArrayList<>();
        private @Nullable Layers layers;
        private @Nullable Operation whole;
        private long lateWrites;

        void stopComputing() {
            if (layers != null) {
                layers.awaitEnd();
            }
        }
    }
}
