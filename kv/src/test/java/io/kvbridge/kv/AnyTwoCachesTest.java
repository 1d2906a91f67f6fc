package io.kvbridge.kv;

import static io.kvbridge.kv.Sides.assertSucceeds;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Bridge;
import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.kv.DrawnRank.Ranks;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Draws pairs of engines for one model, hands a prompt over in one of the three ways, and compares every byte of
 * decode's memory with the reference. {@code -Dpairs=10000} draws more, and {@code -DfirstPair=N} repeats one.
 */
class AnyTwoCachesTest {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);
    private static final Options PATIENT = Options.within(TIMEOUT);

    @Test
    void everyValueArrivesAtItsCoordinatesAndNothingElseIsWritten() throws IOException {
        Settings settings = Settings.defaults().listen("127.0.0.1:0");
        try (Bridge prefill = Bridge.start(settings);
                Bridge decode = Bridge.start(settings)) {
            long first = Long.getLong("firstPair", 0);
            for (long seed = first; seed < first + Long.getLong("pairs", 300); seed++) {
                try {
                    new Pair(seed, prefill, decode).check();
                } catch (RuntimeException | AssertionError e) {
                    throw new AssertionError("pair " + seed + " failed", e);
                }
            }
        }
    }

    private static final class Pair {
        private final Random random;
        private final DrawnModel model;
        private final int tokens;
        private final int cached;
        private final boolean gated;
        private final List<Integer> chunkEnds;
        private final List<DrawnRank> prefill;
        private final List<DrawnRank> decode;
        private final List<KvCache> from;
        private final List<KvCache> to;
        private final List<Operation> operations = new ArrayList<>();

        Pair(long seed, Bridge prefillBridge, Bridge decodeBridge) {
            random = new Random(seed * 0x9E3779B97F4A7C15L);
            model = DrawnModel.draw(seed, random);
            tokens = 1 + random.nextInt(40);
            cached = random.nextBoolean() ? 0 : random.nextInt(tokens + 1);
            gated = random.nextInt(3) == 0;
            TreeSet<Integer> ends = new TreeSet<>(List.of(tokens));
            random.ints(DrawnModel.pick(random, 0, 0, 1, 3), 1, tokens + 1).forEach(ends::add);
            chunkEnds = List.copyOf(ends);
            boolean prefillKeepsWindows = random.nextInt(4) > 0;
            prefill = engine(Ranks.draw(model, random, prefillKeepsWindows));
            decode = engine(Ranks.draw(model, random, prefillKeepsWindows || random.nextBoolean()));
            from = prefill.stream()
                    .map(rank -> KvCache.adopt(prefillBridge, rank.description))
                    .toList();
            to = decode.stream()
                    .map(rank -> KvCache.adopt(decodeBridge, rank.description))
                    .toList();
        }

        private List<DrawnRank> engine(Ranks ranks) {
            return IntStream.range(0, ranks.count())
                    .mapToObj(rank -> new DrawnRank(model, ranks, rank, tokens, random))
                    .toList();
        }

        void check() {
            List<Slots> slots = IntStream.range(0, to.size())
                    .mapToObj(rank -> to.get(rank)
                            .claim(tokens, decode.get(rank).tables())
                            .skipping(cached))
                    .toList();
            int way = random.nextInt(3);
            if (way == 0) {
                meet(slots);
            } else {
                handOver(slots, way == 1);
            }
            operations.forEach(Sides::assertSucceeds);
            slots.forEach(Slots::close);
            for (DrawnRank rank : decode) {
                assertArrayEquals(rank.expected(cached), rank.memory.toArray(JAVA_BYTE));
            }
            List<Pool> pools = Stream.concat(from.stream(), to.stream())
                    .flatMap(cache -> cache.pools().stream())
                    .toList();
            assertEquals(0, pools.stream().mapToInt(Pool::heldBlocks).sum());
            assertSucceeds(Handoff.all(pools.stream().map(Pool::retire).toList()));
        }

        private void meet(List<Slots> slots) {
            PromptKey key = PromptKey.random(new int[tokens]);
            List<PromptServer> servers = from.stream().map(PromptServer::start).toList();
            List<ParkedPrompt> parked = servers.stream()
                    .map(server -> server.park(key, tokens, TIMEOUT))
                    .toList();
            List<String> addresses = Collections.nCopies(
                    from.size(), from.getFirst().bridge.address().orElseThrow());
            for (Slots rank : slots) {
                operations.add(PromptClient.of(rank.cache, List.of("127.0.0.1"))
                        .prompt(addresses, key)
                        .fetch(rank, TIMEOUT));
            }
            for (int end : chunkEnds) {
                List<CompletableFuture<Void>> gates = beginChunk(end);
                for (int rank = 0; rank < from.size(); rank++) {
                    try (Slots soFar =
                            from.get(rank).claim(end, prefill.get(rank).tables(end))) {
                        parked.get(rank).add(behind(gates, soFar));
                    }
                }
                finishChunk(end, gates);
            }
            operations.addAll(parked);
            operations.forEach(Sides::assertSucceeds);
            servers.forEach(PromptServer::close);
        }

        private void handOver(List<Slots> slots, boolean push) {
            Handoff handoff = Handoff.between(shapes(from), shapes(to));
            List<Slots> prompt = IntStream.range(0, from.size())
                    .mapToObj(rank ->
                            from.get(rank).claim(tokens, prefill.get(rank).tables()))
                    .toList();
            int start = 0;
            for (int end : chunkEnds) {
                int first = start;
                List<CompletableFuture<Void>> gates = beginChunk(end);
                List<Slots> sending = prompt.stream()
                        .map(rank -> behind(gates, rank.chunk(first, end)))
                        .toList();
                List<Slots> receiving =
                        slots.stream().map(rank -> rank.chunk(first, end)).toList();
                Map<Integer, Ticket> tickets = new HashMap<>();
                if (push) {
                    receiving.forEach(
                            rank -> file(handoff.grantWrite(rank, PATIENT), receiving.indexOf(rank), tickets));
                    sending.forEach(rank -> operations.add(handoff.write(tickets, rank, PATIENT)));
                } else {
                    sending.forEach(rank -> handoff.grantRead(rank, PATIENT)
                            .ifPresent(grant -> file(grant, sending.indexOf(rank), tickets)));
                    receiving.forEach(rank -> operations.add(handoff.read(tickets, rank, PATIENT)));
                }
                finishChunk(end, gates);
                start = end;
            }
            prompt.forEach(Slots::close);
        }

        private static List<CacheShape> shapes(List<KvCache> caches) {
            return caches.stream()
                    .map(cache -> CacheShape.decode(cache.shape().encode()))
                    .toList();
        }

        private void file(Grant grant, int rank, Map<Integer, Ticket> tickets) {
            operations.add(grant);
            tickets.put(rank, Ticket.decode(grant.ticket().encode()));
        }

        /** Without gates the chunk is computed before it is offered, and with them only afterwards. */
        private List<CompletableFuture<Void>> beginChunk(int end) {
            List<CompletableFuture<Void>> gates = Stream.generate(CompletableFuture<Void>::new)
                    .limit(model.layers().size())
                    .toList();
            if (!gated) {
                finishChunk(end, gates);
            }
            return gates;
        }

        private Slots behind(List<CompletableFuture<Void>> gates, Slots slots) {
            return gated ? slots.layerwise(layer -> Gate.of(gates.get(layer))) : slots;
        }

        private void finishChunk(int end, List<CompletableFuture<Void>> gates) {
            for (int layer = 0; layer < gates.size(); layer++) {
                for (int rank = 0; rank < prefill.size() && !gates.get(layer).isDone(); rank++) {
                    prefill.get(rank).compute(end, layer);
                }
                gates.get(layer).complete(null);
            }
        }
    }
}
