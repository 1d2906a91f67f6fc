package io.kvbridge.store.internal.client;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Settings;
import io.kvbridge.store.Member;
import io.kvbridge.store.internal.key.KeyMaker;
import io.kvbridge.store.internal.key.Stretch;
import java.io.IOException;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A simulation of large stores: the real placement, with no node behind it. */
class PlacementTest {
    private static List<Member> members(int count) {
        return IntStream.range(0, count)
                .mapToObj(node -> Member.of("store-" + node + ":7410", 1 + node % 2))
                .toList();
    }

    @Test
    void eachOfAThousandNodesOwnsWithinFifteenPercentOfItsWeight() {
        List<Member> members = members(1000);
        Rendezvous rendezvous = new Rendezvous(members);
        int[] owned = new int[members.size()];
        new SplittableRandom(1)
                .longs(1_200_000)
                .forEach(span -> owned[rendezvous.best(span, 1, _ -> true)[0]]++);
        for (int node = 0; node < owned.length; node++) {
            assertEquals(1, owned[node] / (800 * members.get(node).weight()), 0.15);
        }
    }

    @Test
    void aNodeThatLeavesMovesOnlyItsOwnSpansAndEachToTheNextInLine() {
        Rendezvous before = new Rendezvous(members(9));
        Rendezvous after = new Rendezvous(members(8));
        new SplittableRandom(2).longs(10_000).forEach(span -> {
            int[] line = before.best(span, 3, _ -> true);
            assertArrayEquals(
                    IntStream.of(line).filter(node -> node != 8).limit(2).toArray(), after.best(span, 2, _ -> true));
        });
    }

    /** Clients of different releases must agree on where a span lies. */
    @Test
    void spansLieWhereVersionOnePutThem() {
        Rendezvous rendezvous = new Rendezvous(members(10));
        assertEquals(
                "021344316179365715760963439914",
                LongStream.range(0, 30)
                        .mapToObj(span -> "" + rendezvous.best(span, 1, _ -> true)[0])
                        .collect(Collectors.joining()));
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 1000})
    void aLookUpOfEachOfTenThousandClientsAsksNoMoreNodesThanItHasSpans(int nodes) throws IOException {
        List<Member> members = members(nodes);
        KeyMaker maker = new KeyMaker(new TreeMap<>(), 1, 1, "");
        BitSet all = new BitSet();
        all.set(0, 49);
        try (Bridge bridge = Bridge.start(Settings.defaults())) {
            Cluster cluster = new Cluster(bridge, () -> members, Duration.ofSeconds(1), Options.defaults());
            for (int client = 0; client < 10_000; client++) {
                Stretch prompt = new Stretch(
                        maker.chain(IntStream.range(client, client + 49).toArray(), 1, new TreeMap<>()), 0);
                List<Share> shares = Share.deal(cluster, prompt, all, 0, 1, false);
                assertTrue(shares.size() <= 4);
                assertEquals(
                        49,
                        shares.stream()
                                .mapToInt(share -> share.positions().size())
                                .sum());
            }
        }
    }
}
