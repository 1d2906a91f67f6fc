package io.kvbridge.kv;

import static io.kvbridge.kv.Meeting.assertFails;
import static io.kvbridge.kv.Meeting.assertRefused;
import static io.kvbridge.kv.Meeting.cache;
import static io.kvbridge.kv.Meeting.described;
import static io.kvbridge.kv.Meeting.full;
import static io.kvbridge.kv.Sides.assertSucceeds;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.ConflictException;
import io.kvbridge.Lease;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Caches as engines really have them. Each test stands for a fault that users of other libraries have reported.
 */
@Timeout(120)
class EngineCachesTest {
    private static final int TOKENS = 21;
    private static final int[] SOURCE = {9, 3, 12, 1, 7, 14};
    private static final int[] TARGET = {2, 11, 5, 8, 0, 13};
    private static final String PLAIN = "kv=2 block token=4 head=2 value=3";

    private Meeting meeting;

    @BeforeEach
    void start() throws IOException {
        meeting = new Meeting();
    }

    @AfterEach
    void stop() {
        meeting.close();
    }

    private Slots computed(int rank, int ranks, int blockTokens, Tensor... tensors) {
        Stream.of(tensors).forEach(tensor -> tensor.fill(SOURCE, 0, TOKENS));
        return cache(meeting.prefill, rank, ranks, full(blockTokens, tensors)).claim(TOKENS, SOURCE);
    }

    private void assertArrives(List<Slots> prompt, int blockTokens, Tensor... tensors) {
        Outcome outcome = fetch(prompt, TOKENS, blockTokens, tensors);
        assertTrue(outcome.succeeded(), outcome::toString);
        Stream.of(tensors).forEach(tensor -> tensor.assertHolds(TARGET, 0, TOKENS));
    }

    private Outcome fetch(List<Slots> prompt, int tokens, int blockTokens, Tensor... tensors) {
        KvCache cache = cache(meeting.decode, 0, 1, full(blockTokens, tensors));
        return meeting.handOver(prompt, List.of(cache.claim(tokens, TARGET)));
    }

    private List<Slots> onTwoRanks(IntFunction<Tensor[]> tensorsOfRank) {
        return List.of(computed(0, 2, 4, tensorsOfRank.apply(0)), computed(1, 2, 4, tensorsOfRank.apply(1)));
    }

    @ParameterizedTest
    @CsvSource({"4,16", "16,4", "6,4"})
    void blockSizesMayDiffer(int from, int to) {
        Tensor source = new Tensor(0, "", "kv=2 block token=" + from + " head=2 value=3");
        assertArrives(
                List.of(computed(0, 1, from, source)),
                to,
                new Tensor(0, "", "kv=2 block token=" + to + " head=2 value=3"));
    }

    @ParameterizedTest
    @CsvSource({"4,12", "8,15"})
    void aWindowsFirstBlockArrivesWholeBetweenEqualBlockSizes(int blockTokens, int firstToken) {
        Tensor source = new Tensor(0, "", PLAIN);
        Tensor target = new Tensor(0, "", "kv=2 block token=" + blockTokens + " head=2 value=3");
        source.fill(SOURCE, 0, TOKENS);
        KvCache from = cache(meeting.prefill, 0, 1, CacheGroup.window(4, 6, Meeting.described(source)));
        KvCache to = cache(meeting.decode, 0, 1, CacheGroup.window(blockTokens, 6, Meeting.described(target)));
        Outcome outcome = meeting.handOver(List.of(from.claim(TOKENS, SOURCE)), List.of(to.claim(TOKENS, TARGET)));
        assertTrue(outcome.succeeded(), outcome::toString);
        target.assertHolds(TARGET, firstToken, TOKENS);
    }

    @Test
    void oneSideMayHaveTokensOutermostAndTheOtherHeads() {
        Slots prompt = computed(0, 1, 4, new Tensor(0, "", PLAIN));
        assertArrives(List.of(prompt), 4, new Tensor(0, "", "kv=2 block head=2 token=4 value=3"));
    }

    @Test
    void fusedKeysAndValuesGoFromTwoRanksToOne() {
        List<Slots> prompt = onTwoRanks(
                rank -> new Tensor[] {new Tensor(0, "", "block token=4 head=2 kv=2 value=3").heads(2 * rank, 4)});
        assertArrives(prompt, 4, new Tensor(0, "", "block token=4 head=4 kv=2 value=3"));
    }

    @Test
    void theFusedShorthandMeansThatEachHeadsValueFollowsItsKey() {
        CacheLayout layout = CacheLayout.of(ModelGeometry.parse(Configs.dense(1, 6, 2, 2, "'dtype': 'float32'")), 4);
        Slots stored = KvCache.allocate(meeting.decode, layout.whole(), 1, 1).claim(4, new int[] {0});
        Slots fused =
                KvCache.allocate(meeting.decode, layout.fused().whole(), 1, 1).claim(4, new int[] {0});
        for (int index = 0; index < 48; index++) {
            stored.lease(0).pool().block(index / 24, 0).setAtIndex(JAVA_INT, index % 24, index);
        }
        assertSucceeds(fused.restoreFrom(stored, Engine.PATIENT));
        int[] firstToken = fused.lease(0).pool().block(0, 0).asSlice(0, 48).toArray(JAVA_INT);
        assertArrayEquals(new int[] {0, 1, 2, 24, 25, 26, 3, 4, 5, 27, 28, 29}, firstToken);
    }

    @Test
    void aConvolutionInABufferOfItsOwnGoesFromOneRankToFourInEitherOrder() {
        Tensor[] source = {
            new Tensor(0, "conv", "block head=8 value=2 input=3"), new Tensor(0, "state", "block head=4 value=6")
        };
        Stream.of(source).forEach(tensor -> tensor.fill(new int[] {5}, 0, 1));
        Slots prompt = cache(meeting.prefill, 0, 1, CacheGroup.state(described(source)))
                .claim(TOKENS, new int[] {5});
        List<Tensor> targets = new ArrayList<>();
        List<Slots> slots = new ArrayList<>();
        for (int rank = 0; rank < 4; rank++) {
            String order = rank % 2 == 0 ? "block head=2 value=2 input=3" : "block input=3 head=2 value=2";
            Tensor conv = new Tensor(0, "conv", order).heads(2 * rank, 8);
            Tensor state = new Tensor(0, "state", "block head=1 value=6").heads(rank, 4);
            targets.addAll(List.of(conv, state));
            slots.add(cache(meeting.decode, rank, 4, CacheGroup.state(described(conv, state)))
                    .claim(TOKENS, new int[] {2}));
        }
        assertTrue(meeting.handOver(List.of(prompt), slots).succeeded());
        targets.forEach(tensor -> tensor.assertHolds(new int[] {2}, 0, 1));
    }

    @Test
    void attentionAndPaddedStateShareOneAllocationAndOneLedger() {
        int[] stateBlock = {4};
        List<Tensor> attention = new ArrayList<>();
        List<Tensor> state = new ArrayList<>();
        List<KvCache> caches = new ArrayList<>();
        for (Bridge bridge : List.of(meeting.prefill, meeting.decode)) {
            MemorySegment pages = Arena.ofAuto().allocate(Tensor.BLOCKS * 192, Integer.BYTES);
            attention.add(new Tensor(0, "", "block kv=2 token=4 head=2 value=3").inPagesOf(pages));
            state.add(new Tensor(1, "state", "block head=2 value=17").inPagesOf(pages));
            caches.add(cache(bridge, 0, 1, full(4, attention.getLast()), CacheGroup.state(described(state.getLast()))));
        }
        attention.getFirst().fill(SOURCE, 0, TOKENS);
        state.getFirst().fill(stateBlock, 0, 1);
        KvCache decode = caches.getLast();
        Slots slots = decode.claim(TOKENS, TARGET, stateBlock);
        assertTrue(meeting.handOver(List.of(caches.getFirst().claim(TOKENS, SOURCE, stateBlock)), List.of(slots))
                .succeeded());
        attention.getLast().assertHolds(TARGET, 0, TOKENS);
        state.getLast().assertHolds(stateBlock, 0, 1);

        assertRefused("block 2 is in two groups", () -> decode.claim(TOKENS, TARGET, new int[] {2}));
        Lease asAttention = decode.claim(1, stateBlock, new int[] {15}).lease(0);
        try (Lease.Writing _ = slots.lease(1).writing(slots.lease(1).view())) {
            assertThrows(ConflictException.class, () -> asAttention.writing(asAttention.view()));
        }
    }

    @Test
    void eachContextParallelRankGetsEveryNthBlock() {
        Slots prompt = computed(0, 1, 4, new Tensor(0, "latent", "block token=4 value=5"));
        List<Tensor> targets = new ArrayList<>();
        List<Slots> slots = new ArrayList<>();
        for (int rank = 0; rank < 4; rank++) {
            targets.add(new Tensor(0, "latent", "block token=4 value=5").everyNthBlock(rank, 4));
            CacheGroup group = full(4, targets.getLast()).contextParallel(rank, 4, 4);
            slots.add(cache(meeting.decode, rank, 4, group).claim(TOKENS, new int[] {6, 1}));
        }
        assertEquals(
                TOKENS * 5 * Integer.BYTES,
                meeting.handOver(List.of(prompt), slots).bytes());
        targets.forEach(tensor -> tensor.assertHolds(new int[] {6, 1}, 0, TOKENS));
    }

    @Test
    void indexKeysArriveAndACacheWithNoPlaceForThemIsRefused() {
        Supplier<Tensor[]> sparse = () -> new Tensor[] {
            new Tensor(0, "latent", "block token=4 value=5"), new Tensor(0, "index", "block token=4 value=2")
        };
        List<Slots> prompt = onTwoRanks(_ -> sparse.get());
        assertArrives(prompt, 4, sparse.get());
        Tensor latentAlone = sparse.get()[0];
        assertFails(
                Reason.LAYOUT_MISMATCH, "only the first has 'index' of layer 0", fetch(prompt, TOKENS, 4, latentAlone));
        latentAlone.assertHolds(TARGET, 0, 0);
    }

    @Test
    void scalesAreSplitByHeadWithTheirValues() {
        List<Slots> prompt = onTwoRanks(rank -> new Tensor[] {
            new Tensor(0, "", PLAIN).heads(2 * rank, 4),
            new Tensor(0, "scale", "block kv=2 head=2 token=4").heads(2 * rank, 4)
        });
        assertArrives(
                prompt,
                4,
                new Tensor(0, "", "kv=2 block token=4 head=4 value=3"),
                new Tensor(0, "scale", "block token=4 head=4 kv=2"));
    }

    @Test
    void aDraftModelsLayerMayHaveOtherHeadsThanItsTarget() {
        List<Slots> prompt = onTwoRanks(rank -> new Tensor[] {
            new Tensor(0, "", PLAIN).heads(2 * rank, 4),
            new Tensor(1, "", "kv=2 block token=4 head=1 value=5").heads(0, 1)
        });
        assertArrives(
                prompt,
                4,
                new Tensor(0, "", "kv=2 block token=4 head=4 value=3"),
                new Tensor(1, "", "kv=2 block token=4 head=1 value=5"));
    }

    @Test
    void aSpareBlockIsLeftAloneAndDecodeMayTakeOneTokenLess() {
        List<Slots> prompt = List.of(computed(0, 1, 4, new Tensor(0, "", PLAIN)));
        Tensor target = new Tensor(0, "", PLAIN);
        assertTrue(fetch(prompt, TOKENS - 1, 4, target).succeeded());
        target.assertHolds(TARGET, 0, TOKENS - 1);
        assertFails(
                Reason.LAYOUT_MISMATCH,
                "wants 22 tokens, but the source has only 21",
                fetch(prompt, TOKENS + 1, 4, new Tensor(0, "", PLAIN)));
    }

    @Test
    void whatCannotBeConvertedIsRefusedNamingBothSidesBeforeAByteMoves() {
        Tensor longerHeads = new Tensor(0, "", "kv=2 block token=4 head=2 value=4");
        Outcome outcome = fetch(List.of(computed(0, 1, 4, new Tensor(0, "", PLAIN))), TOKENS, 4, longerHeads);
        assertFails(
                Reason.LAYOUT_MISMATCH,
                "{value=3} int32 (4 bytes) for a token in the first, and 2 heads of {value=4}",
                outcome);
        longerHeads.assertHolds(TARGET, 0, 0);
    }
}
