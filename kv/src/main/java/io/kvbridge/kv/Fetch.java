package io.kvbridge.kv;

import io.kvbridge.ConflictException;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.kv.PromptMessages.Ask;
import io.kvbridge.kv.PromptMessages.Offer;
import io.kvbridge.kv.internal.RankShape;
import io.kvbridge.kv.internal.Route;
import io.kvbridge.kv.internal.TokenRange;
import io.kvbridge.kv.internal.Wanted;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/**
 * One decode rank's fetch of a parked prompt. In each round it asks its sources for their next chunk, starts the
 * copies, and goes on to the next round without waiting for them.
 */
final class Fetch extends Conversation implements Arrival {
    private final RemotePrompt prompt;
    private final Slots slots;
    private final LayerGates gates;
    private final boolean keep;
    private final List<Arrival> rounds = new CopyOnWriteArrayList<>();
    /** Completes when no round will follow: the last has started, or there is a verdict. */
    private final CompletableFuture<Boolean> allStarted = new CompletableFuture<>();

    private volatile boolean loading;

    private Fetch(RemotePrompt prompt, Slots slots, Duration timeout, boolean keep) {
        super(prompt.client, prompt.addresses, timeout);
        this.prompt = prompt;
        this.slots = slots;
        this.keep = keep;
        gates = slots.takeGates();
    }

    static Arrival start(RemotePrompt prompt, Slots slots, Duration timeout, boolean keep) {
        if (!slots.cache.memories.equals(prompt.client.cache.memories)) {
            throw new IllegalArgumentException("the slots belong to another cache than the client's");
        }
        if (slots.isChunk()) {
            throw new IllegalArgumentException("a fetch takes chunks as prefill offers them; pass the whole slots");
        }
        Fetch fetch = new Fetch(prompt, slots, timeout, keep);
        Runnable begin = fetch::begin;
        slots.holds.retain();
        var _ = fetch.step(begin);
        return fetch;
    }

    private void begin() {
        join(gates);
        try {
            slots.cache.loading.begin(slots);
            loading = true;
        } catch (ConflictException e) {
            throw new Refusal(Reason.CONFLICT, String.valueOf(e.getMessage()));
        }
        slots.holds.restores.forEach(restore -> join(restore, true));
        SortedMap<Integer, Route> routes = client.known(addresses);
        if (routes == null) {
            describe(fresh -> firstRound(fresh, false));
        } else {
            firstRound(routes, true);
        }
    }

    private void firstRound(SortedMap<Integer, Route> routes, boolean remembered) {
        Wanted all = wanted(TokenRange.all(slots.tokens()));
        Map<Integer, Integer> from = new TreeMap<>();
        routes.forEach((rank, route) -> from.put(rank, route.firstWanted(all)));
        round(routes, from, remembered);
    }

    /**
     * @param from by prefill rank, the next token that this rank wants
     * @param remembered whether prefill may have restarted with another cache since the routes were worked out
     */
    private void round(SortedMap<Integer, Route> routes, Map<Integer, Integer> from, boolean remembered) {
        Map<Integer, Ask> questions = new TreeMap<>();
        from.forEach((rank, token) -> {
            String shape = Objects.requireNonNull(routes.get(rank)).source().digest();
            questions.put(
                    rank, new Ask(prompt.key, shape, slots.cache.shape.place().rank(), token, timeLeft()));
        });
        ask(questions, true, replies -> {
            Map<Integer, Offer> offers = new TreeMap<>();
            try {
                replies.forEach(
                        (rank, reply) -> offers.put(rank, offer(reply, Objects.requireNonNull(from.get(rank)))));
            } catch (Refusal refusal) {
                if (!remembered || refusal.reason() != Reason.LAYOUT_MISMATCH) {
                    throw refusal;
                }
                describe(fresh -> firstRound(fresh, false));
                return;
            }
            read(routes, offers);
        });
    }

    private Offer offer(Request reply, int fromToken) {
        Offer offer = Offer.decode(answer(reply));
        TokenRange chunk = offer.chunk();
        if (chunk.from() != Math.min(fromToken, offer.tokens()) || (chunk.to() <= fromToken && !chunk.last())) {
            throw new Refusal(
                    Reason.REFUSED,
                    "prefill offered tokens " + chunk.from() + " to " + chunk.to() + ", and was asked for those from "
                            + fromToken);
        }
        try {
            client.allowed.require(offer.ticket().address());
        } catch (IllegalArgumentException notAllowed) {
            throw new Refusal(Reason.REFUSED, "prefill advertises another address: " + notAllowed.getMessage());
        }
        return offer;
    }

    private void read(SortedMap<Integer, Route> routes, Map<Integer, Offer> offers) {
        Exchange exchange = new Exchange(slots, gates);
        Map<Integer, Integer> next = new TreeMap<>();
        Runnable joinRound = () -> {
            Arrival round = new LayeredArrival(exchange, List.of());
            rounds.add(round);
            join(round, true);
        };
        try {
            offers.forEach((rank, offer) -> {
                Route route = Objects.requireNonNull(routes.get(rank));
                exchange.read(
                        offer.ticket(),
                        client.options.timeout(timeLeft()),
                        route,
                        wanted(offer.chunk()),
                        offer.tokens());
                if (!offer.chunk().last()) {
                    next.put(rank, offer.chunk().to());
                }
            });
            exchange.start();
        } finally {
            // Even if starting them threw, the copies that did start must settle before this fetch does.
            joinStarted(joinRound);
        }
        if (next.isEmpty()) {
            seal();
            allStarted.complete(true);
        } else if (decision() == null) {
            round(routes, next, false);
        }
    }

    private Wanted wanted(TokenRange chunk) {
        return new Wanted(slots.tokens(), slots.firstLacking(), chunk, false);
    }

    @Override
    public Operation layer(int layer) {
        Exchange.requireLayer(slots, layer);
        Layer arrival = new Layer(layer);
        Runnable joinCopies = arrival::joinCopies;
        Runnable step = () -> arrival.joinStarted(joinCopies);
        var _ = allStarted.thenRun(() -> {
            var _ = arrival.step(step);
        });
        return arrival;
    }

    @Override
    void onVerdict(Outcome result) {
        allStarted.complete(true);
        RankShape.Place place = slots.cache.shape.place();
        if (result.succeeded() && !keep) {
            prompt.tell(new PromptMessages.Done(prompt.key, place.rank(), place.ranks()));
        } else if (result.reason() == Reason.LAYOUT_MISMATCH) {
            prompt.tell(new PromptMessages.Decline(prompt.key, result.reason(), result.detail()));
        }
    }

    @Override
    void onSettling(Outcome result) {
        if (loading) {
            slots.cache.loading.end(slots);
        }
        slots.holds.release();
    }

    @Override
    public String toString() {
        return "the fetch of " + prompt;
    }

    /** The copies of one layer in every round. */
    private final class Layer extends OpenEnded {
        private final int layer;

        Layer(int layer) {
            this.layer = layer;
        }

        void joinCopies() {
            Outcome whole = Fetch.this.decision();
            if (whole != null && !whole.succeeded()) {
                join(Fetch.this, true);
                return;
            }
            Stream.concat(rounds.stream().map(round -> round.layer(layer)), slots.holds.restores.stream())
                    .toList()
                    .forEach(copies -> join(copies, true));
            seal();
        }

        @Override
        void onVerdict(Outcome result) {
            if (result.reason() == Reason.CANCELLED) {
                Fetch.this.cancel();
            }
        }

        @Override
        public String toString() {
            return "layer " + layer + " of " + Fetch.this;
        }
    }
}
