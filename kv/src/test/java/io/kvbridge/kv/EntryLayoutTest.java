package io.kvbridge.kv;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.View;
import io.kvbridge.kv.DrawnRank.Ranks;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** One drawn engine stores a prefix in entries, and another loads it. {@code -Dpairs=10000} draws more. */
class EntryLayoutTest {
    @Test
    void whatOneEnginesRanksStoreAnyOtherLoads() throws IOException {
        try (Bridge bridge = Bridge.start(Settings.defaults())) {
            for (long seed = 0; seed < Long.getLong("pairs", 300); seed++) {
                try {
                    storeAndLoad(bridge, seed);
                } catch (RuntimeException | AssertionError e) {
                    throw new AssertionError("pair " + seed + " failed", e);
                }
            }
        }
    }

    private static void storeAndLoad(Bridge bridge, long seed) {
        Random random = new Random(seed * 0x9E3779B97F4A7C15L);
        DrawnModel model = DrawnModel.draw(seed, random);
        int entryTokens = model.entryTokens() * (1 + random.nextInt(5));
        int tokens = entryTokens * (1 + random.nextInt(5));
        int cached = random.nextBoolean() ? 0 : random.nextInt(tokens + 1);
        List<DrawnRank> writers = engine(model, tokens, random);
        List<DrawnRank> readers = engine(model, tokens, random);
        List<KvCache> from = adopt(bridge, writers);
        List<KvCache> to = adopt(bridge, readers);
        EntryLayout stored = EntryLayout.of(from.stream().map(KvCache::shape).toList(), entryTokens);
        EntryLayout loaded = EntryLayout.of(to.stream().map(KvCache::shape).toList(), entryTokens);
        assertEquals(stored.tag(), loaded.tag());

        Map<String, Lease> entries = new HashMap<>();
        long bytes = 0;
        for (EntryLayout.Run run : stored.runs(tokens / entryTokens)) {
            entries.put(
                    run.name(),
                    bridge.allocate(1, run.entryBytes(), run.count())
                            .claim(IntStream.range(0, run.count()).toArray()));
            bytes += run.entryBytes() * run.count();
        }
        for (int rank = 0; rank < from.size(); rank++) {
            DrawnRank writer = writers.get(rank);
            IntStream.range(0, model.layers().size()).forEach(layer -> writer.compute(tokens, layer));
            try (Slots slots = from.get(rank).claim(tokens, writer.tables());
                    EntryCopies copies = stored.saving(slots)) {
                bytes -= copy(bridge, copies, entries, true);
            }
        }
        assertEquals(0, bytes, "the ranks write as many bytes as the entries have");
        for (Lease run : entries.values()) {
            for (int block : run.blocks()) {
                assertTrue(
                        run.pool().block(0, block).elements(JAVA_BYTE).allMatch(value -> value.get(JAVA_BYTE, 0) != 0),
                        "every byte is written");
            }
        }
        for (int rank = 0; rank < to.size(); rank++) {
            DrawnRank reader = readers.get(rank);
            try (Slots slots = to.get(rank).claim(tokens, reader.tables());
                    EntryCopies copies = loaded.loading(slots.skipping(cached))) {
                copy(bridge, copies, entries, false);
            }
            assertArrayEquals(reader.expected(cached), reader.memory.toArray(JAVA_BYTE));
        }
        List<Pool> pools = Stream.concat(from.stream(), to.stream())
                .flatMap(cache -> cache.pools().stream())
                .toList();
        assertEquals(0, pools.stream().mapToInt(Pool::heldBlocks).sum());
        Sides.assertSucceeds(Handoff.all(
                Stream.concat(pools.stream(), entries.values().stream().map(Lease::pool))
                        .map(Pool::retire)
                        .toList()));
    }

    private static List<DrawnRank> engine(DrawnModel model, int tokens, Random random) {
        Ranks ranks = Ranks.draw(model, random, true);
        return IntStream.range(0, ranks.count())
                .mapToObj(rank -> new DrawnRank(model, ranks, rank, tokens, random))
                .toList();
    }

    private static List<KvCache> adopt(Bridge bridge, List<DrawnRank> ranks) {
        return ranks.stream()
                .map(rank -> KvCache.adopt(bridge, rank.description))
                .toList();
    }

    private static long copy(Bridge bridge, EntryCopies copies, Map<String, Lease> entries, boolean saving) {
        List<Operation> started = new ArrayList<>();
        for (EntryLayout.Run run : copies.runs()) {
            copies.forEach(run, (blocks, positions, offset, length, stride, count) -> {
                View stored = entries.get(run.name()).view().blocks(positions).bytes(offset, length, stride, count);
                started.add(bridge.copy(Options.defaults(), saving ? blocks : stored, saving ? stored : blocks));
            });
        }
        Operation all = Handoff.all(started);
        Sides.assertSucceeds(all);
        return all.await().bytes();
    }
}
