package io.kvbridge.kv;

import static io.kvbridge.kv.LayerKind.FULL;
import static io.kvbridge.kv.LayerKind.RECURRENT;
import static io.kvbridge.kv.Sides.assertSucceeds;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Gate;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Reason;
import io.kvbridge.View;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class CachedPrefixTest {
    /** Five whole blocks, and one token in a sixth. */
    private static final int TOKENS = 21;

    private static final Oracle MODEL = new Oracle("FRFS", 4);

    private Sides sides;
    private Engine decode;
    private KvCache cache;
    private Slots stored;

    @BeforeEach
    void start() throws IOException {
        sides = new Sides(new Engine(MODEL, "", 2), new Engine(MODEL, "", 1));
        decode = sides.decode();
        cache = decode.caches.getFirst();
        stored = KvCache.allocate(decode.bridge, cache.shard(), 8, 1)
                .reserve(TOKENS)
                .orElseThrow();
    }

    @AfterEach
    void stop() {
        sides.close();
    }

    private View storedBlocks(int from, int to) {
        return stored.lease(FULL).view().blockRange(from, to);
    }

    private CachedPrefix withCheckpoint() {
        return CachedPrefix.resident(7)
                .thenStored(storedBlocks(1, 4), stored.lease(RECURRENT).view());
    }

    private Operation move(boolean push, int skippedTokens, Slots slots) {
        List<Slots> prompt = sides.prefill().compute(TOKENS).stream()
                .map(rank -> rank.skipping(skippedTokens))
                .toList();
        Sides.Request request = sides.start(push, prompt, List.of(slots));
        prompt.forEach(Slots::close);
        return request.receiving().getFirst();
    }

    @ParameterizedTest
    @CsvSource({"false,12", "true,12", "false,5", "true,0"})
    void decodeTakesOnlyTheBlocksThatItLacks(boolean push, int skippedByPrefill) {
        Slots slots = cache.reserve(TOKENS, CachedPrefix.resident(9, 0, 4)).orElseThrow();
        assertEquals(12, slots.skippedTokens());
        assertArrayEquals(new int[] {9, 0, 4}, Arrays.copyOf(slots.blocks(FULL), 3));
        assertSucceeds(move(push, skippedByPrefill, slots));
        decode.assertHolds(slots, 3);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPrefillThatSkipsMoreThanWasPromisedFailsTheRequest(boolean push) {
        Slots slots = cache.reserve(TOKENS, CachedPrefix.resident(9)).orElseThrow();
        assertEquals(
                push ? Reason.PEER_CANCELLED : Reason.LAYOUT_MISMATCH,
                move(push, 8, slots).await().reason());
        decode.assertUntouched();
    }

    @Test
    void prefillCannotLeaveItsOwnCachedPrefixOut() {
        Slots prompt = sides.prefill()
                .caches
                .getFirst()
                .reserve(TOKENS, CachedPrefix.resident(1))
                .orElseThrow();
        assertThrows(IllegalArgumentException.class, () -> sides.grantRead(List.of(prompt)));
    }

    @Test
    void aPartlyFilledBlockIsNeverShared() {
        Slots slots =
                cache.reserve(TOKENS, CachedPrefix.resident(11, 10, 9, 8, 7, 6)).orElseThrow();
        assertEquals(20, slots.skippedTokens());
        assertEquals(1, slots.lease(FULL).blocks().length);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPromptThatIsAllCachedStillGetsItsWindowAndState(boolean push) {
        Slots slots = cache.reserve(8, CachedPrefix.resident(3, 5)).orElseThrow();
        List<Slots> prompt = sides.prefill().compute(8).stream()
                .map(rank -> rank.skipping(8))
                .toList();
        assertSucceeds(sides.start(push, prompt, List.of(slots)).receiving().getFirst());
        decode.assertHolds(slots, 2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void storedBlocksAndTheLiveStateLandInSlotsOfTheirOwn(boolean push) {
        assertSucceeds(move(false, 0, stored));
        CachedPrefix prefix = CachedPrefix.resident().thenStored(storedBlocks(0, 3));
        Slots slots = cache.reserve(TOKENS, prefix).orElseThrow();
        assertEquals(12, slots.skippedTokens());
        assertSucceeds(move(push, 12, slots));
        decode.assertHolds(slots, 0);
    }

    @Test
    void aCheckpointIsRestoredBesideTheLiveState() {
        int from = stored.blocks(RECURRENT)[0];
        MemorySegment saved = stored.lease(RECURRENT).pool().block(0, from).fill((byte) 7);
        Slots slots = cache.reserve(TOKENS, withCheckpoint()).orElseThrow();
        assertEquals(16, slots.skippedTokens());
        assertSucceeds(move(false, 16, slots));
        int checkpoint = slots.checkpoint().orElseThrow().blocks()[0];
        assertEquals(-1, saved.mismatch(cache.pool(RECURRENT).block(0, checkpoint)));
        assertNotEquals(-1, saved.mismatch(cache.pool(RECURRENT).block(0, slots.blocks(RECURRENT)[0])));
    }

    @Test
    void withOneStateSlotLeftItGoesToTheLiveStateAndLessIsPromised() {
        assertTrue(cache.pool(RECURRENT).lease(Engine.POOL_BLOCKS - 1).isPresent());
        Slots slots = cache.reserve(TOKENS, withCheckpoint()).orElseThrow();
        assertEquals(4, slots.skippedTokens());
        assertTrue(slots.checkpoint().isEmpty());
        assertSucceeds(move(false, 4, slots));
        decode.assertHolds(slots, 1);
    }

    @Test
    void anAllocatorThatGivesOneSlotTwiceIsCaught() {
        KvCache careless = cache.allocatingWith((kind, blocks) ->
                Optional.of(cache.pool(kind).claim(IntStream.range(0, blocks).toArray())));
        assertThrows(IllegalStateException.class, () -> careless.reserve(TOKENS, withCheckpoint()));
        assertThrows(IllegalStateException.class, () -> careless.reserve(TOKENS, CachedPrefix.resident(2)));
        assertEquals(0, decode.heldBlocks());
    }

    @Test
    void withNoRoomForThePromptNothingIsPromisedOrHeld() {
        try (Lease _ = cache.pool(RECURRENT).lease(Engine.POOL_BLOCKS).orElseThrow()) {
            assertTrue(cache.reserve(TOKENS, withCheckpoint()).isEmpty());
        }
        assertEquals(0, decode.heldBlocks());
    }

    @Test
    void thePromiseEndsAtABlockThatMayStillBeWritten() {
        try (Lease abandoned = cache.pool(FULL).claim(8)) {
            decode.bridge.grantWrite(Engine.PATIENT, abandoned.view());
        }
        CachedPrefix prefix = CachedPrefix.resident(10, 9, 8, 7).thenStored(storedBlocks(4, 5));
        Slots slots = cache.reserve(TOKENS, prefix).orElseThrow();
        assertEquals(8, slots.skippedTokens());
        assertSucceeds(move(false, 8, slots));
        decode.assertHolds(slots, 2);
    }

    @Test
    void thePromiseEndsAtABlockThatAnOpenLeaseIsStillLoading() {
        try (Lease loading = cache.pool(FULL).claim(8)) {
            decode.bridge.grantWrite(Engine.PATIENT, loading.view());
            assertEquals(
                    8,
                    cache.reserve(TOKENS, CachedPrefix.resident(10, 9, 8, 7))
                            .orElseThrow()
                            .skippedTokens());
        }
    }

    @Test
    void storedBlocksThatAreBeingWrittenAreNotPromised() {
        try (Lease.Writing _ = stored.lease(FULL).writing(storedBlocks(2, 3))) {
            Slots slots = cache.reserve(TOKENS, withCheckpoint()).orElseThrow();
            assertEquals(4, slots.skippedTokens());
            assertTrue(slots.checkpoint().isEmpty());
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRestoreThatFailsFailsTheRequest(boolean push) {
        CompletableFuture<Void> loaded = new CompletableFuture<>();
        CachedPrefix prefix =
                CachedPrefix.resident().thenStored(storedBlocks(0, 3).after(Gate.of(loaded)));
        Slots slots = cache.reserve(TOKENS, prefix).orElseThrow();
        Operation request = move(push, 12, slots);
        loaded.completeExceptionally(new IOException("the disk is gone"));
        assertEquals(Reason.GATE_FAILED, request.await().reason());
    }
}
