package io.kvbridge.store;

import static io.kvbridge.store.TestClient.PATIENT;
import static io.kvbridge.store.TestClient.succeeds;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Reason;
import io.kvbridge.kv.Slots;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Entries that the ranks of one engine fill, and those of another read. */
class RanksTest implements AutoCloseable {
    private static final int[] TOKENS = IntStream.range(0, 200).toArray();

    private final TestNode first = new TestNode(NodeSettings.memory(16 << 20));

    private final TestNode second = new TestNode(NodeSettings.memory(16 << 20));

    private final TestClient client = new TestClient(first, second);

    @AfterEach
    @Override
    public void close() {
        client.close();
        first.close();
        second.close();
    }

    private long put(List<Rank> ranks, int tokens) {
        long bytes = 0;
        for (Rank rank : ranks) {
            rank.compute(tokens);
            Batch put;
            try (Slots slots = rank.claim(tokens)) {
                put = client.store.put(rank.namespace(8).keys(TOKENS), slots, PATIENT);
            }
            bytes += succeeds(put).bytes();
        }
        return bytes;
    }

    private int hitTokens(Rank rank, int tokens) {
        Keys keys = rank.namespace(8).keys(Arrays.copyOf(TOKENS, tokens));
        Prefix peeked = client.store.peek(keys, PATIENT);
        try (Prefix prefix = client.store.lookup(keys, PATIENT)) {
            succeeds(prefix);
            succeeds(peeked);
            assertEquals(prefix.tokens(), peeked.tokens());
            return prefix.tokens();
        }
    }

    private Batch get(Rank rank, int cached, int tokens) {
        rank.wipe();
        try (Slots slots = rank.claim(tokens)) {
            return client.store.get(rank.namespace(8).keys(TOKENS), slots.skipping(cached), PATIENT);
        }
    }

    private void assertLoads(List<Rank> ranks, int cached, int tokens) {
        for (Rank rank : ranks) {
            succeeds(get(rank, cached, tokens));
            rank.assertHas(cached, tokens);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"FFF", "FWF", "FSWS", "WW"})
    void whatEightRanksPutIsReadByOneAndByTwoInOtherLayouts(String layers) {
        put(Rank.engine(client.bridge, layers, 8, 8, "kv token head"), 160);
        List<Rank> one = Rank.engine(client.bridge, layers, 1, 16, "head token kv");
        List<Rank> two = Rank.engine(client.bridge, layers, 2, 4, "token head kv");
        assertEquals(160, hitTokens(one.getFirst(), 200));
        assertLoads(one, 0, 160);
        assertLoads(two, 48, 160);
        first.awaitFigure("heldEntries", 0);
        TestClient.eventually(
                () -> one.getFirst().cache.pools().stream().allMatch(pool -> pool.heldBlocks() == 0),
                client.bridge::dump);
    }

    @Test
    void anEntryAppearsOnlyOnceEveryRankHasFilledItsShare() {
        List<Rank> four = Rank.engine(client.bridge, "FF", 4, 8, "token head kv");
        put(four.subList(0, 3), 80);
        assertEquals(0, hitTokens(four.getFirst(), 80));
        assertEquals(
                0,
                put(Rank.engine(client.bridge, "FF", 2, 8, "token head kv"), 80),
                "another engine is told that it need not");
        put(four.subList(3, 4), 80);
        assertEquals(80, hitTokens(four.getFirst(), 80));
        assertLoads(four, 0, 80);
    }

    @Test
    void ranksThatHoldTheSameHeadWriteItOnce() {
        List<Rank> sixteen = Rank.engine(client.bridge, "F", 16, 8, "token head kv");
        assertEquals(put(sixteen, 80), first.figure("memoryBytes") + second.figure("memoryBytes"));
        assertLoads(sixteen, 0, 80);
    }

    @Test
    void aPartlyFilledEntryIsNotStoredButPartOfOneCanBeRead() {
        List<Rank> one = Rank.engine(client.bridge, "FF", 1, 4, "token head kv");
        put(one, 85);
        assertEquals(80, hitTokens(one.getFirst(), 200));
        assertLoads(one, 0, 77);
        Batch tooLong = get(one.getFirst(), 16, 100);
        assertEquals(List.of(Reason.MISSED, 10), List.of(tooLong.await().reason(), tooLong.leading()));
    }

    @ParameterizedTest
    @ValueSource(strings = {"FW", "FS", "W"})
    void aWindowOrAStateHitsOnlyWhereItWasStoredWhole(String layers) {
        List<Rank> engine = Rank.engine(client.bridge, layers, 2, 8, "token head kv");
        Rank rank = engine.getFirst();
        put(engine, 16);
        put(engine, 96);
        put(engine, 150);
        assertEquals(
                List.of(0, 16, 16, 96, 96),
                IntStream.of(15, 16, 95, 96, 200)
                        .mapToObj(tokens -> hitTokens(rank, tokens))
                        .toList());
        assertLoads(engine, 0, 96);
        assertLoads(engine, 0, 16);
        Batch elsewhere = get(rank, 0, 88);
        assertEquals(List.of(Reason.MISSED, 0), List.of(elsewhere.await().reason(), elsewhere.leading()));
        succeeds(client.store.remove(rank.namespace(8).keys(TOKENS).range(11, 12), PATIENT));
        assertEquals(16, hitTokens(rank, 200));
        first.awaitFigure("heldEntries", 0);
        second.awaitFigure("heldEntries", 0);
    }
}
