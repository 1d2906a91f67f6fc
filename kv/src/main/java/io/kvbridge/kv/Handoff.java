package io.kvbridge.kv;

import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Ticket;
import io.kvbridge.View;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Moves requests from one engine's ranks to another's, whatever their tensor-parallel sizes and pipeline stages. Every
 * rank of both sides makes the same handoff, once. Immutable.
 *
 * <p>To pull, prefill ranks call {@link #grantRead} and decode ranks {@link #read}. To push, decode ranks call
 * {@link #grantWrite} and prefill ranks {@link #write}. The layout tag in the options is replaced by one that covers
 * the layout, both sides' parallelism, the granting rank and the prompt's length. So a ticket from another kind of
 * cache, or filed under the wrong rank, fails with {@link io.kvbridge.Reason#LAYOUT_MISMATCH} before a byte moves.
 */
public final class Handoff {
    private final CacheLayout layout;
    private final List<Shard> prefill;
    private final List<Shard> decode;
    /** By decode rank, then by prefill rank. */
    private final List<Map<Integer, List<Route>>> incoming = new ArrayList<>();
    /** By prefill rank, then by decode rank. */
    private final List<Map<Integer, List<Route>>> outgoing = new ArrayList<>();

    private final String tag;

    private Handoff(CacheLayout layout, Parallelism from, Parallelism to) {
        this.layout = layout;
        prefill = shards(layout, from);
        decode = shards(layout, to);
        prefill.forEach(_ -> outgoing.add(new TreeMap<>()));
        for (Shard destination : decode) {
            Map<Integer, List<Route>> bySource = Route.into(destination, prefill).stream()
                    .collect(Collectors.groupingBy(route -> route.prefill().rank(), TreeMap::new, Collectors.toList()));
            incoming.add(bySource);
            bySource.forEach((source, routes) -> outgoing.get(source).put(destination.rank(), routes));
        }
        String ranks = from + ">" + to;
        tag = layout.tag() + " " + (ranks.length() > 40 ? CacheLayout.digest(ranks) : ranks);
    }

    /**
     * Works out which rank sends what to which.
     *
     * @throws IllegalArgumentException if the model's heads or layers cannot be split as either side says
     */
    public static Handoff between(CacheLayout layout, Parallelism prefill, Parallelism decode) {
        return new Handoff(layout, prefill, decode);
    }

    private static List<Shard> shards(CacheLayout layout, Parallelism parallelism) {
        return IntStream.range(0, parallelism.ranks())
                .mapToObj(rank -> layout.shard(parallelism, rank))
                .toList();
    }

    /** The prefill ranks that a decode rank gets its bytes from. */
    public List<Integer> sources(int decodeRank) {
        return List.copyOf(incoming.get(decode.getFirst().parallelism().checked(decodeRank))
                .keySet());
    }

    /** The decode ranks that get bytes from a prefill rank. It has none if other ranks hold the same heads. */
    public List<Integer> destinations(int prefillRank) {
        return List.copyOf(outgoing.get(prefill.getFirst().parallelism().checked(prefillRank))
                .keySet());
    }

    /**
     * Lets this prefill rank's {@link #destinations} read a prompt, each once. The slots may close at once: the grant
     * holds their blocks until it has settled, which {@link Slots#released} waits for.
     *
     * @return empty if the rank has no destinations
     */
    public Optional<Grant> grantRead(Slots prompt, Options options) {
        int readers = outgoing.get(prefillRankOf(prompt)).size();
        if (readers == 0) {
            return Optional.empty();
        }
        Options terms = tagged(options, prompt.shard(), prompt).readers(readers);
        return Optional.of(prompt.cache.bridge.grantRead(terms, parts(prompt)));
    }

    /**
     * Starts to pull this decode rank's slices of the blocks that it lacks. It succeeds only if every source's slices
     * arrive, and the slots' restore, if they have one, succeeds too. A failure or a cancel reaches every source.
     * If another operation on the slots has not settled, it fails with {@link io.kvbridge.Reason#CONFLICT}, and the slots
     * are not the engine's until that one has settled too.
     *
     * @param tickets by prefill rank; those of ranks other than the {@link #sources} are ignored
     * @throws IllegalArgumentException if a source has no read ticket, or the slots are not of the decode side
     */
    public Arrival read(Map<Integer, Ticket> tickets, Slots slots, Options options) {
        Exchange exchange = exchange(incoming.get(rankOf(slots, decode, "decode")), tickets, slots, options, false);
        return new LayeredArrival(exchange);
    }

    /** Lets this decode rank's {@link #sources} fill the blocks that it lacks. It succeeds as {@link #read} does. */
    public Grant grantWrite(Slots slots, Options options) {
        Shard shard = decode.get(rankOf(slots, decode, "decode"));
        Grant grant = slots.cache.bridge.grantWrite(tagged(options, shard, slots), parts(slots));
        return slots.restores().isEmpty() ? grant : new RestoringGrant(grant, slots.restores());
    }

    /**
     * Starts to push this prefill rank's slices of the blocks that each destination lacks. The slots may close at once,
     * and their blocks stay held until it has settled. With no destinations it succeeds at once.
     *
     * @param tickets by decode rank; those of ranks other than the {@link #destinations} are ignored
     * @throws IllegalArgumentException if a destination has no write ticket, or the slots are not of the prefill side
     */
    public Operation write(Map<Integer, Ticket> tickets, Slots prompt, Options options) {
        Exchange exchange = exchange(outgoing.get(prefillRankOf(prompt)), tickets, prompt, options, true);
        return new AllOf(exchange.members(), exchange.copies(), exchange.failure());
    }

    /**
     * One operation for several, such as a request's on all the decode ranks of a process. It succeeds if all do. The
     * first to fail gives the verdict and cancels the others, and it has settled once they all have.
     */
    public static Operation all(Collection<? extends Operation> operations) {
        return new AllOf(operations);
    }

    private Exchange exchange(
            Map<Integer, List<Route>> routes,
            Map<Integer, Ticket> tickets,
            Slots slots,
            Options options,
            boolean push) {
        String peers = push ? "decode" : "prefill";
        for (int rank : routes.keySet()) {
            Ticket ticket = tickets.get(rank);
            if (ticket == null || ticket.writable() != push) {
                throw new IllegalArgumentException("rank " + slots.shard().rank() + " needs a "
                        + (push ? "write" : "read") + " ticket from each of the " + peers + " ranks "
                        + routes.keySet() + ", and has none from rank " + rank);
            }
        }
        Exchange exchange = new Exchange(slots, push);
        try {
            routes.forEach((rank, ofPeer) -> {
                Shard owner = (push ? decode : prefill).get(rank);
                exchange.add(Objects.requireNonNull(tickets.get(rank)), tagged(options, owner, slots), owner, ofPeer);
            });
            exchange.start();
        } catch (RuntimeException e) {
            exchange.abandon();
            throw e;
        }
        return exchange;
    }

    private int prefillRankOf(Slots prompt) {
        if (prompt.hasCachedPrefix()) {
            throw new IllegalArgumentException(
                    "slots reserved with a CachedPrefix leave it out of a handoff, and decode"
                            + " may need it; on prefill, claim the prompt's whole block table");
        }
        return rankOf(prompt, prefill, "prefill");
    }

    private int rankOf(Slots slots, List<Shard> side, String name) {
        Shard shard = slots.shard();
        Parallelism expected = side.getFirst().parallelism();
        if (!shard.layout().tag().equals(layout.tag()) || !shard.parallelism().equals(expected)) {
            throw new IllegalArgumentException("the slots belong to " + shard + ", but this handoff's " + name
                    + " side is " + expected + " (" + layout + ")");
        }
        return shard.rank();
    }

    private Options tagged(Options options, Shard owner, Slots slots) {
        return options.layout(tag + " rank " + owner.rank() + " tokens " + slots.tokens());
    }

    private static View[] parts(Slots slots) {
        Shard shard = slots.shard();
        var gates = slots.gates;
        return Span.of(shard, gates != null).stream()
                .map(span -> {
                    View part = span.planes(shard, shard.firstLayer, slots.moving(span.kind()));
                    return gates == null ? part : part.after(gates.apply(span.from()));
                })
                .toArray(View[]::new);
    }
}
