package io.kvbridge.kv;

import static io.kvbridge.kv.Sides.assertSucceeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class HandoffTest {
    private static final int TOKENS = 21;
    private static final Oracle MODEL = new Oracle("FRF", 8);

    private final List<CompletableFuture<Void>> computed =
            Stream.generate(CompletableFuture<Void>::new).limit(3).toList();

    private static Sides sides(int from, int to) throws IOException {
        return new Sides(new Engine(MODEL, "", from), new Engine(MODEL, "", to));
    }

    private Slots gated(Slots prompt) {
        return prompt.layerwise(layer -> Gate.of(computed.get(layer)));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void cachesOfTheSameSizeButAnotherOrderFailBeforeAByteMoves(boolean push) throws IOException {
        assertMismatch(new Sides(new Engine(MODEL, "heads", 1), new Engine(MODEL, "", 2)), push, TOKENS);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCacheOfAnotherShapeIsAnOutcomeAndNotAnException(boolean push) throws IOException {
        assertMismatch(new Sides(new Engine(new Oracle("FRF", 4), "", 1), new Engine(MODEL, "", 1)), push, TOKENS);
        assertMismatch(new Sides(new Engine(new Oracle("FFF", 8), "", 1), new Engine(MODEL, "", 1)), push, TOKENS);
    }

    @ParameterizedTest
    @ValueSource(ints = {TOKENS - 8, TOKENS + 1, TOKENS + 8})
    void aPromptOfAnotherLengthIsRefused(int decodeTokens) throws IOException {
        assertMismatch(sides(1, 1), false, decodeTokens);
    }

    private static void assertMismatch(Sides sides, boolean push, int decodeTokens) {
        try (sides) {
            List<Slots> prompt = sides.prefill().compute(TOKENS);
            List<Slots> slots = sides.decode().claim(decodeTokens);
            Sides.Request request = sides.start(push, prompt, slots);
            // The first rank to be refused ends the grant, so a later one may find its ticket stale.
            List<Reason> holders = (push ? request.sending().values() : request.receiving())
                    .stream().map(rank -> rank.await().reason()).toList();
            assertTrue(holders.contains(Reason.LAYOUT_MISMATCH), holders::toString);
            assertFalse(holders.contains(Reason.NONE));
            Outcome owner = push ? request.await() : request.sending().get(0).await();
            assertFalse(owner.succeeded());
            assertNotEquals(Reason.TIMED_OUT, owner.reason());
            sides.decode().assertUntouched();
            sides.release(prompt, slots);
        }
    }

    @Test
    void ticketsFiledUnderTheWrongRanksAreRefused() throws IOException {
        try (Sides sides = sides(2, 1)) {
            Map<Integer, Grant> grants = sides.grantRead(sides.prefill().compute(TOKENS));
            Slots slots = sides.decode().claim(TOKENS).getFirst();
            Outcome outcome = sides.read(Map.of(0, grants.get(1), 1, grants.get(0)), slots)
                    .await();
            assertEquals(Reason.LAYOUT_MISMATCH, outcome.reason());
            sides.decode().assertUntouched();
        }
    }

    /** The tag crosses the wire, so a change to it would part this version from released ones. */
    @Test
    void theTagOfAGrantIsTheReleasedOne() throws IOException {
        try (Sides sides = new Sides(new Engine(MODEL, "", 2, 1), new Engine(MODEL, "", 1))) {
            Grant grant = sides.grantRead(sides.prefill().compute(TOKENS)).get(1);
            String tag = sides.prefill().layout.tag() + " tp2/1>tp1 rank 1 tokens 21";
            Slots slots = sides.decode().claim(TOKENS).getFirst();
            assertSucceeds(slots.cache
                    .bridge
                    .open(grant.ticket(), Engine.PATIENT.layout(tag))
                    .finish());
        }
    }

    @Test
    void misuseThrowsAndUsesNoTicketUp() throws IOException {
        try (Sides sides = sides(2, 1)) {
            List<Slots> prompt = sides.prefill().compute(TOKENS);
            Map<Integer, Grant> grants = sides.grantRead(prompt);
            Slots slots = sides.decode().claim(TOKENS).getFirst();
            var missing =
                    assertThrows(IllegalArgumentException.class, () -> sides.read(Map.of(0, grants.get(0)), slots));
            assertTrue(missing.getMessage().contains("none from rank 1"), missing.getMessage());
            assertThrows(IllegalArgumentException.class, () -> sides.read(grants, prompt.getFirst()));
            assertSucceeds(sides.read(grants, slots));
        }
    }

    @Test
    void slotsThatAreStillBeingFilledFailASecondReadAndNotTheFirst() throws IOException {
        try (Sides sides = sides(1, 1)) {
            List<Slots> slots = sides.decode().claim(TOKENS);
            Slots slow = gated(sides.prefill().compute(TOKENS).getFirst());
            Arrival first = sides.read(sides.grantRead(List.of(slow)), slots.getFirst());
            Map<Integer, Grant> again = sides.grantRead(sides.prefill().compute(TOKENS));

            assertEquals(
                    Reason.CONFLICT, sides.read(again, slots.getFirst()).await().reason());
            assertEquals(Reason.PEER_CANCELLED, again.get(0).await().reason());
            computed.forEach(layer -> layer.complete(null));
            assertSucceeds(first);
        }
    }

    @Test
    void oneRankThatFailsFailsTheRequestAndStopsTheOthers() throws IOException {
        try (Sides sides = sides(4, 1)) {
            List<Slots> prompt = sides.prefill().compute(TOKENS);
            List<Slots> slots = sides.decode().claim(TOKENS);
            CompletableFuture<Void> broken = new CompletableFuture<>();
            Map<Integer, Grant> grants = sides.grantRead(List.of(
                    prompt.get(0),
                    gated(prompt.get(1)),
                    prompt.get(2),
                    prompt.get(3).layerwise(_ -> Gate.of(broken))));
            Arrival arrival = sides.read(grants, slots.getFirst());
            assertSucceeds(grants.get(0));
            assertSucceeds(grants.get(2));
            assertTrue(arrival.poll().isEmpty());

            broken.completeExceptionally(new IllegalStateException("out of memory"));

            assertEquals(Reason.GATE_FAILED, arrival.await().reason());
            assertSame(arrival.await(), arrival.verdict().toCompletableFuture().join());
            assertEquals(Reason.PEER_CANCELLED, grants.get(1).await().reason());
            computed.forEach(layer -> layer.complete(null));
            sides.release(prompt, slots);
        }
    }

    @Test
    void aLayerArrivesWhileLaterOnesAreStillComputed() throws IOException {
        try (Sides sides = sides(2, 1)) {
            List<Slots> prompt = sides.prefill().claim(TOKENS);
            Slots slots = sides.decode().claim(TOKENS).getFirst();
            Arrival arrival =
                    sides.read(sides.grantRead(prompt.stream().map(this::gated).toList()), slots);
            prompt.forEach(sides.prefill()::fill);
            for (int layer = 0; layer < computed.size(); layer++) {
                assertTrue(arrival.layer(layer).poll().isEmpty());
                assertTrue(arrival.poll().isEmpty());
                computed.get(layer).complete(null);
                assertSucceeds(arrival.layer(layer));
            }
            assertSucceeds(arrival);
            sides.decode().assertHolds(slots, 0);
            assertThrows(IllegalArgumentException.class, () -> arrival.layer(3));
        }
    }

    @Test
    void aLayerThatFailsEndsTheRequestWithoutWaitingForTheOthers() throws IOException {
        try (Sides sides = sides(1, 1)) {
            Slots prompt = gated(sides.prefill().compute(TOKENS).getFirst());
            Arrival arrival = sides.read(
                    sides.grantRead(List.of(prompt)),
                    sides.decode().claim(TOKENS).getFirst());
            arrival.layer(1).cancel();
            assertEquals(Reason.CANCELLED, arrival.await().reason());
        }
    }

    @Test
    void aPushWaitsForItsLastLayer() throws IOException {
        try (Sides sides = sides(1, 2)) {
            List<Slots> slots = sides.decode().claim(TOKENS);
            Sides.Request request = sides.start(
                    true, List.of(gated(sides.prefill().compute(TOKENS).getFirst())), slots);
            computed.get(0).complete(null);
            computed.get(1).complete(null);
            computed.get(2).completeExceptionally(new IllegalStateException("out of memory"));
            assertEquals(Reason.GATE_FAILED, request.sending().get(0).await().reason());
            request.receiving().forEach(rank -> assertFalse(rank.await().succeeded()));
        }
    }

    @Test
    void aCancelledRequestKeepsItsSlotsUntilEveryTransferHasSettled() throws IOException {
        try (Sides sides = sides(2, 1)) {
            List<Slots> prompt =
                    sides.prefill().compute(TOKENS).stream().map(this::gated).toList();
            Slots slots = sides.decode().claim(TOKENS).getFirst();
            Arrival arrival = sides.read(sides.grantRead(prompt), slots);
            slots.close();
            assertTrue(sides.decode().heldBlocks() > 0);
            assertFalse(slots.released().toCompletableFuture().isDone());

            Thread.currentThread().interrupt();
            Outcome outcome = arrival.await();

            assertTrue(Thread.interrupted());
            assertEquals(Reason.CANCELLED, outcome.reason());
            computed.forEach(layer -> layer.complete(null));
            sides.release(prompt, List.of(slots));
            sides.decode().assertUntouched();
        }
    }
}
