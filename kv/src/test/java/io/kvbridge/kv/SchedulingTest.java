package io.kvbridge.kv;

import static io.kvbridge.kv.Meeting.assertRefused;
import static io.kvbridge.kv.Meeting.awaitRelease;
import static io.kvbridge.kv.Meeting.cache;
import static io.kvbridge.kv.Meeting.full;
import static io.kvbridge.kv.Sides.assertSucceeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Reason;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a continuous-batching scheduler does with tickets: chunks, gates, shared prefixes and restores. */
@Timeout(120)
class SchedulingTest {
    private static final int TOKENS = 21;
    private static final int[] SOURCE = {9, 3, 12, 1, 7, 14};
    private static final int[] TARGET = {2, 11, 5, 8, 0, 13};
    private static final String AXES = "kv=2 block token=4 head=2 value=3";

    private final Tensor source = new Tensor(0, "", AXES);
    private final Tensor target = new Tensor(0, "", AXES);
    private final CompletableFuture<Void> computed = new CompletableFuture<>();
    private Meeting meeting;
    private KvCache prefill;
    private KvCache decode;
    private Handoff handoff;

    @BeforeEach
    void start() throws IOException {
        meeting = new Meeting();
        prefill = cache(meeting.prefill, 0, 1, full(4, source));
        decode = cache(meeting.decode, 0, 1, full(4, target));
        handoff = Handoff.between(List.of(prefill.shape()), List.of(decode.shape()));
    }

    @AfterEach
    void stop() {
        meeting.close();
    }

    private Slots gated(Slots prompt) {
        return prompt.layerwise(_ -> Gate.of(computed));
    }

    private Arrival read(Slots prompt, Slots slots) {
        Grant grant = handoff.grantRead(prompt, Engine.PATIENT).orElseThrow();
        return handoff.read(Map.of(0, grant.ticket()), slots, Engine.PATIENT);
    }

    @Test
    void chunksThatShareABlockAreInFlightTogetherAndMayArriveInAnyOrder() {
        source.fill(SOURCE, 0, TOKENS);
        Slots prompt = prefill.claim(TOKENS, SOURCE);
        Slots slots = decode.claim(TOKENS, TARGET);
        Arrival first = read(gated(prompt.chunk(0, 10)), slots.chunk(0, 10));
        assertSucceeds(read(prompt.chunk(10, TOKENS), slots.chunk(10, TOKENS)));
        target.assertHolds(TARGET, 10, TOKENS);
        computed.complete(null);
        assertSucceeds(first);
        target.assertHolds(TARGET, 0, TOKENS);
    }

    @Test
    void theTicketOfAnotherChunkIsRefused() {
        source.fill(SOURCE, 0, TOKENS);
        Arrival arrival = read(
                prefill.claim(TOKENS, SOURCE).chunk(0, 9),
                decode.claim(TOKENS, TARGET).chunk(0, 10));
        assertEquals(Reason.LAYOUT_MISMATCH, arrival.await().reason());
        target.assertHolds(TARGET, 0, 0);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCancelFreesNoBlockThatPrefillStillComputes(boolean push) {
        Slots prompt = prefill.claim(TOKENS, SOURCE);
        Operation sending = push
                ? handoff.write(
                        Map.of(
                                0,
                                handoff.grantWrite(decode.claim(TOKENS, TARGET), Engine.PATIENT)
                                        .ticket()),
                        gated(prompt),
                        Engine.PATIENT)
                : handoff.grantRead(gated(prompt), Engine.PATIENT).orElseThrow();
        prompt.close();
        sending.cancel();
        assertEquals(Reason.CANCELLED, sending.await().reason());
        assertEquals(SOURCE.length, prefill.pools().getFirst().heldBlocks());
        computed.completeExceptionally(new IllegalStateException("prefill has given up"));
        awaitRelease(prompt);
    }

    @Test
    void joinedGatesFailWithTheFirstAndFinishWithTheLast() {
        CompletableFuture<Void> broken = new CompletableFuture<>();
        Gate both = Gate.allOf(List.of(Gate.of(broken), Gate.of(computed)));
        Slots prompt = prefill.claim(TOKENS, SOURCE);
        Arrival arrival = read(prompt.layerwise(_ -> both), decode.claim(TOKENS, TARGET));
        broken.completeExceptionally(new IllegalStateException("out of memory"));
        assertFalse(arrival.await().succeeded());
        assertFalse(both.finished().toCompletableFuture().isDone());
        computed.complete(null);
        assertTrue(both.finished().toCompletableFuture().isDone());
    }

    @Test
    void aStoredPrefixIsRestoredAndConvertedWithNoPeer() {
        Tensor inHostMemory = new Tensor(0, "", "block head=2 token=8 kv=2 value=3");
        inHostMemory.fill(SOURCE, 0, 24);
        Slots stored = cache(meeting.decode, 0, 1, full(8, inHostMemory)).claim(24, SOURCE);
        assertSucceeds(decode.claim(TOKENS, TARGET).skipping(9).restoreFrom(stored, Engine.PATIENT));
        target.assertHolds(TARGET, 8, TOKENS);
        assertRefused("same bridge", () -> prefill.claim(TOKENS, SOURCE).restoreFrom(stored, Engine.PATIENT));
    }
}
