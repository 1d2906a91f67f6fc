package io.kvbridge.kv;

import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Ticket;
import io.kvbridge.View;
import io.kvbridge.kv.internal.Digests;
import io.kvbridge.kv.internal.RankShape;
import io.kvbridge.kv.internal.Route;
import io.kvbridge.kv.internal.Sources;
import io.kvbridge.kv.internal.Wanted;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.stream.IntStream;

/**
 * Moves requests from one engine's ranks to another's, for engines that know each other's caches and carry tickets on
 * a channel of their own. Others use a {@link PromptServer}. It converts between tensor-parallel sizes, pipeline stages,
 * block sizes and orders. Every rank of both sides makes the same handoff, once. Immutable.
 *
 * <p>To pull, prefill ranks call {@link #grantRead} and decode ranks {@link #read}. To push, decode ranks call
 * {@link #grantWrite} and prefill ranks {@link #write}. The layout tag in the options is replaced by one that covers
 * both sides' caches, the granting rank, the prompt's length and the chunk. So a ticket from another kind of cache, or
 * filed under the wrong rank, fails with {@link io.kvbridge.Reason#LAYOUT_MISMATCH} before a byte moves.
 */
public final class Handoff {
    private final List<RankShape> prefill;
    private final List<RankShape> decode;
    /** By decode rank, then by prefill rank. */
    private final List<SortedMap<Integer, Route>> incoming = new ArrayList<>();
    /** By prefill rank, the decode ranks. */
    private final List<List<Integer>> outgoing = new ArrayList<>();

    private final String tag;
    /** Whether both sides have one layout. Whole blocks then move, unless the slots are a chunk. */
    private final boolean sameLayout;

    private Handoff(List<RankShape> prefill, List<RankShape> decode, Optional<String> commonTag) {
        this.prefill = Sources.requireAllRanks(prefill);
        this.decode = Sources.requireAllRanks(decode);
        prefill.forEach(_ -> outgoing.add(new ArrayList<>()));
        Sources sources = new Sources(prefill);
        for (RankShape destination : decode) {
            incoming.add(sources.into(destination));
            incoming.getLast()
                    .keySet()
                    .forEach(source ->
                            outgoing.get(source).add(destination.place().rank()));
        }
        sameLayout = commonTag.isPresent();
        tag = commonTag.orElseGet(() -> "kv2 #" + digest(prefill) + ">" + digest(decode));
    }

    /**
     * Works out which rank sends what to which, where both sides have one layout.
     *
     * @throws IllegalArgumentException if the model's heads or layers cannot be split as either side says
     */
    public static Handoff between(CacheLayout layout, Parallelism prefill, Parallelism decode) {
        return between(layout, prefill, layout, decode);
    }

    /**
     * As {@link #between(CacheLayout, Parallelism, Parallelism)}, where the block sizes or the orders may differ.
     *
     * @throws IllegalArgumentException naming both sides, if one cache cannot be converted to the other
     */
    public static Handoff between(
            CacheLayout prefillLayout, Parallelism prefill, CacheLayout decodeLayout, Parallelism decode) {
        String ranks = prefill + ">" + decode;
        boolean same = prefillLayout.tag().equals(decodeLayout.tag())
                && prefill.contextSize() == 1
                && decode.contextSize() == 1;
        String tag = prefillLayout.tag() + " " + (ranks.length() > 40 ? Digests.shortHex(ranks) : ranks);
        return new Handoff(
                shapes(prefillLayout, prefill),
                shapes(decodeLayout, decode),
                same ? Optional.of(tag) : Optional.empty());
    }

    /**
     * Works out which rank sends what to which, from the {@linkplain KvCache#shape shape} of every rank, in order.
     *
     * @throws IllegalArgumentException naming both sides, if one cache cannot be converted to the other
     */
    public static Handoff between(List<CacheShape> prefill, List<CacheShape> decode) {
        return new Handoff(
                prefill.stream().map(rank -> rank.shape).toList(),
                decode.stream().map(rank -> rank.shape).toList(),
                Optional.empty());
    }

    private static List<RankShape> shapes(CacheLayout layout, Parallelism parallelism) {
        return IntStream.range(0, parallelism.ranks())
                .mapToObj(rank -> layout.shard(parallelism, rank).shape())
                .toList();
    }

    private static String digest(List<RankShape> ranks) {
        return Digests.shortHex(ranks.stream().map(RankShape::digest).toList().toString());
    }

    /** The prefill ranks that a decode rank gets its bytes from. */
    public List<Integer> sources(int decodeRank) {
        return List.copyOf(incoming.get(Checks.within(decodeRank, 0, decode.size() - 1, "the decode rank"))
                .keySet());
    }

    /** The decode ranks that get bytes from a prefill rank. It has none if other ranks hold the same heads. */
    public List<Integer> destinations(int prefillRank) {
        return List.copyOf(outgoing.get(Checks.within(prefillRank, 0, prefill.size() - 1, "the prefill rank")));
    }

    /**
     * Lets this prefill rank's {@link #destinations} read a prompt, each once. The slots may close at once: the grant
     * holds their blocks until it has settled, which {@link Slots#released} waits for.
     *
     * @return empty if the rank has no destinations
     */
    public Optional<Grant> grantRead(Slots prompt, Options options) {
        int rank = prefillRankOf(prompt);
        int readers = outgoing.get(rank).size();
        // Even a rank that nobody reads from is still computing into its blocks.
        LayerGates gates = prompt.takeGates();
        if (readers == 0) {
            return Optional.empty();
        }
        View[] parts = prompt.parts(prompt.offered(prompt.chunk, gates.any()), gates);
        return Optional.of(
                prompt.cache.bridge.grantRead(tagged(options, rank, prompt).readers(readers), parts));
    }

    /**
     * Starts to pull this decode rank's slices of the blocks that it lacks. It succeeds only if every source's slices
     * arrive, and the slots' restore, if they have one, succeeds too. A failure or a cancel reaches every source. If
     * another operation on the same bytes has not settled, it fails with {@link io.kvbridge.Reason#CONFLICT}, and the
     * engine must wait for that one too.
     *
     * @param tickets by prefill rank; those of ranks other than the {@link #sources} are ignored
     * @throws IllegalArgumentException if a source has no read ticket, or the slots are not of the decode side
     */
    public Arrival read(Map<Integer, Ticket> tickets, Slots slots, Options options) {
        SortedMap<Integer, Route> routes = incoming.get(rankOf(slots, decode, "decode"));
        requireTickets(tickets, routes.keySet(), slots, false);
        Exchange exchange = new Exchange(slots, slots.takeGates());
        Wanted wanted = new Wanted(slots.tokens(), slots.firstLacking(), slots.chunk, movesWholeBlocks(slots));
        start(
                exchange,
                () -> routes.forEach((rank, route) -> exchange.read(
                        Objects.requireNonNull(tickets.get(rank)),
                        tagged(options, rank, slots),
                        route,
                        wanted,
                        slots.tokens())));
        return new LayeredArrival(exchange, slots.holds.restores);
    }

    /** Lets this decode rank's {@link #sources} fill the blocks that it lacks. It succeeds as {@link #read} does. */
    public Grant grantWrite(Slots slots, Options options) {
        int rank = rankOf(slots, decode, "decode");
        View[] parts = push(rank, slots).parts(slots, slots.takeGates());
        Grant grant = slots.cache.bridge.grantWrite(tagged(options, rank, slots), parts);
        return slots.holds.restores.isEmpty() ? grant : new RestoringGrant(grant, slots.holds.restores);
    }

    /**
     * Starts to push this prefill rank's slices of the blocks that each destination lacks. The slots may close at once,
     * and their blocks stay held until it has settled. With no destinations it succeeds at once.
     *
     * @param tickets by decode rank; those of ranks other than the {@link #destinations} are ignored
     * @throws IllegalArgumentException if a destination has no write ticket, or the slots are not of the prefill side
     */
    public Operation write(Map<Integer, Ticket> tickets, Slots prompt, Options options) {
        List<Integer> ranks = outgoing.get(prefillRankOf(prompt));
        requireTickets(tickets, ranks, prompt, true);
        LayerGates gates = prompt.takeGates();
        Exchange exchange = new Exchange(prompt, gates);
        start(
                exchange,
                () -> ranks.forEach(rank -> push(rank, prompt)
                        .plan(
                                exchange,
                                prompt,
                                gates.any(),
                                Objects.requireNonNull(tickets.get(rank)),
                                tagged(options, rank, prompt))));
        return new AllOf(exchange.members(), exchange.copies(), exchange.failure());
    }

    /**
     * One operation for several, such as a request's on all the decode ranks of a process. It succeeds if all do. The
     * first to fail gives the verdict and cancels the others, and it has settled once they all have.
     */
    public static Operation all(Collection<? extends Operation> operations) {
        return new AllOf(operations);
    }

    private static void start(Exchange exchange, Runnable planning) {
        try {
            planning.run();
        } catch (RuntimeException | Error e) {
            exchange.cancel();
            throw e;
        }
        exchange.start();
    }

    private Push push(int decodeRank, Slots slots) {
        return new Push(incoming.get(decodeRank), decode.get(decodeRank), movesWholeBlocks(slots));
    }

    private boolean movesWholeBlocks(Slots slots) {
        return sameLayout && !slots.isChunk();
    }

    private static void requireTickets(
            Map<Integer, Ticket> tickets, Collection<Integer> ranks, Slots slots, boolean writable) {
        for (int rank : ranks) {
            Ticket ticket = tickets.get(rank);
            if (ticket == null || ticket.writable() != writable) {
                throw new IllegalArgumentException("rank "
                        + slots.cache.shape.place().rank() + " needs a "
                        + (writable ? "write ticket from each of the decode" : "read ticket from each of the prefill")
                        + " ranks " + ranks + ", and has none from rank " + rank);
            }
        }
    }

    private int prefillRankOf(Slots prompt) {
        prompt.requireWholeTable();
        return rankOf(prompt, prefill, "prefill");
    }

    private static int rankOf(Slots slots, List<RankShape> side, String name) {
        RankShape shape = slots.cache.shape;
        int rank = shape.place().rank();
        if (rank >= side.size() || !side.get(rank).digest().equals(shape.digest())) {
            throw new IllegalArgumentException("the slots belong to " + shape + ", which is not on this handoff's "
                    + name + " side; that begins with " + side.getFirst());
        }
        return rank;
    }

    private Options tagged(Options options, int ownerRank, Slots slots) {
        String chunk = slots.isChunk() ? " chunk " + slots.chunk.from() + "-" + slots.chunk.to() : "";
        return options.layout(tag + " rank " + ownerRank + " tokens " + slots.tokens() + chunk);
    }
}
