package io.kvbridge.store;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.store.internal.key.KeyMaker;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class KeysTest {
    private static final Namespace BASE = Namespace.of("model", 4, 100);
    private static final int[] TOKENS = IntStream.range(0, 162).toArray();

    private static List<Key> keys(Keys keys) {
        return keys.stretch.chain().stream().map(Entry::key).toList();
    }

    @Test
    void everyTermOfANamespaceChangesEveryKey() {
        List<Namespace> all = List.of(
                BASE,
                Namespace.of("other", 4, 100),
                Namespace.of("model", 4, 101),
                BASE.revision("x"),
                BASE.adapter("x"),
                BASE.tenant("x"),
                BASE.epoch("x"),
                BASE.with("salt", "x"),
                BASE.with("sal", "tx"),
                BASE.with("epoch", "x"),
                BASE.with("salt", "\uD800"),
                BASE.with("salt", "?"));
        assertEquals(
                40L * all.size(),
                all.stream()
                        .flatMap(namespace -> keys(namespace.keys(TOKENS)).stream())
                        .distinct()
                        .count(),
                "two namespaces share a key");
        assertEquals(
                keys(BASE.epoch("1").adapter("a").keys(TOKENS)),
                keys(BASE.adapter("a").epoch("0").epoch("1").revision("").keys(TOKENS)));
    }

    @Test
    void aTokenOrAnImageChangesItsOwnKeyAndAllLaterOnes() {
        int[] changed = TOKENS.clone();
        changed[41] = -1;
        List<Key> plain = keys(BASE.keys(TOKENS));
        Set<Key> later = new HashSet<>(plain.subList(10, 40));
        for (Keys other : List.of(
                BASE.keys(changed),
                BASE.keys(TOKENS, Map.of(41, new byte[] {1})),
                BASE.keys(TOKENS, Map.of(41, new byte[] {2})),
                BASE.keys(TOKENS, Map.of(42, new byte[] {1})))) {
            assertEquals(plain.subList(0, 10), keys(other).subList(0, 10));
            later.addAll(keys(other).subList(10, 40));
        }
        assertEquals(5 * 30, later.size());
    }

    @Test
    void theFirstEntryIsPlacedAloneAndTheOthersSixteenAtATime() {
        Map<Long, Long> spans = BASE.keys(TOKENS).stretch.chain().stream()
                .collect(Collectors.groupingBy(Entry::span, LinkedHashMap::new, Collectors.counting()));
        assertEquals(List.of(1L, 16L, 16L, 7L), List.copyOf(spans.values()));
    }

    /** Entries on disks and in buckets are found by these keys, so no release may change them. */
    @Test
    void keysAreThoseOfFormatOne() {
        Namespace namespace = BASE.tenant("t").epoch("e");
        try (Bridge bridge = TestClient.start(Settings.defaults())) {
            Keys ofCache = new Rank(bridge, "FWS", 0, 2, 8, "token head kv")
                    .namespace(8)
                    .keys(TOKENS);
            Entry end = ofCache.stretch.chain().getLast();
            Stream<Entry> runs = ofCache.layout.runs(20).stream()
                    .skip(1)
                    .map(run -> KeyMaker.run(end, run, run.count()).getLast());
            Stream<Entry> chains = Stream.of(
                            namespace.keys(TOKENS, Map.of(5, new byte[] {1})),
                            namespace.keysOfHashes(List.of(new byte[] {1})),
                            namespace.keysOfLooseHashes(List.of(new byte[] {1})),
                            ofCache)
                    .map(keys -> keys.stretch.chain().getLast());
            assertEquals(
                    List.of(
                            "2a44353e0f1f3c7d 377661f204f07ad2 100",
                            "c18cc2430427f5c2 c18cc2430427f5c2 100",
                            "5fd794112e878873 5fd794112e878873 100",
                            "fab80a9bd9bbfd2a d029188eceaae3e6 1024",
                            "2be3533b61ca6552 207193507b01b7ef 640",
                            "39fceea1883f0882 543455b810046481 1024",
                            "3aa1e6209d7353e7 37b412186a18e106 128"),
                    Stream.concat(chains, runs)
                            .map(entry -> "%.16s %016x %d".formatted(entry.key(), entry.span(), entry.bytes()))
                            .toList());
        }
    }
}
