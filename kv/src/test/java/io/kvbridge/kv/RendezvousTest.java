package io.kvbridge.kv;

import static io.kvbridge.kv.Meeting.PATIENCE;
import static io.kvbridge.kv.Meeting.assertFails;
import static io.kvbridge.kv.Meeting.assertRefused;
import static io.kvbridge.kv.Meeting.awaitRelease;
import static io.kvbridge.kv.Meeting.cache;
import static io.kvbridge.kv.Meeting.full;
import static io.kvbridge.kv.Sides.assertSucceeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.ConflictException;
import io.kvbridge.Gate;
import io.kvbridge.Operation;
import io.kvbridge.Reason;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class RendezvousTest {
    private static final int TOKENS = 21;
    private static final int[] SOURCE = {9, 3, 12, 1, 7, 14};
    private static final int[] TARGET = {2, 11, 5};
    private static final int[] OTHER = {8, 0, 13};

    private final Tensor source = new Tensor(0, "", "kv=2 block token=4 head=2 value=3");
    private final Tensor target = new Tensor(0, "", "block head=2 token=8 kv=2 value=3");
    private final PromptKey key = PromptKey.random(new int[] {1, 2, 3});
    private final CompletableFuture<Void> computed = new CompletableFuture<>();
    private Meeting meeting;
    private KvCache prefill;
    private KvCache decode;
    private PromptServer server;
    private RemotePrompt remote;

    @BeforeEach
    void start() throws IOException {
        meeting = new Meeting();
        prefill = cache(meeting.prefill, 0, 1, full(4, source));
        decode = cache(meeting.decode, 0, 1, full(8, target));
        server = PromptServer.start(prefill, PATIENCE);
        remote = meeting.remote(decode, 1, key);
        source.fill(SOURCE, 0, TOKENS);
    }

    @AfterEach
    void everyBlockHasComeBack() {
        try (Meeting _ = meeting) {
            server.close();
            assertTrue(server.drain(PATIENCE));
            assertEquals(
                    0,
                    prefill.pools().getFirst().heldBlocks()
                            + decode.pools().getFirst().heldBlocks());
        }
    }

    private ParkedPrompt park(Duration timeout) {
        try (Slots prompt = prefill.claim(TOKENS, SOURCE)) {
            return server.park(key, prompt, timeout);
        }
    }

    private ParkedPrompt parkWhileComputing() {
        try (Slots prompt = prefill.claim(TOKENS, SOURCE)) {
            return server.park(key, prompt.layerwise(_ -> Gate.of(computed)), PATIENCE);
        }
    }

    private void add(ParkedPrompt parked, int tokens) {
        try (Slots soFar = prefill.claim(tokens, SOURCE)) {
            parked.add(soFar);
        }
    }

    private Arrival fetch(RemotePrompt prompt, int[] table) {
        try (Slots slots = decode.claim(TOKENS, table)) {
            return prompt.fetch(slots, PATIENCE);
        }
    }

    private void restartServer(Duration waitForPark) {
        server.close();
        server = PromptServer.start(prefill, waitForPark);
    }

    @Test
    void aPromptIsHeldUntilItIsFetchedAndCanBeFetchedOnlyOnce() {
        ParkedPrompt parked = park(PATIENCE);
        assertEquals(SOURCE.length, prefill.pools().getFirst().heldBlocks());
        assertSucceeds(fetch(remote, TARGET));
        target.assertHolds(TARGET, 0, TOKENS);
        assertSucceeds(parked);
        assertFails(
                Reason.STALE_TICKET, "it has been fetched", fetch(remote, OTHER).await());
    }

    @Test
    void decodeMayComeBeforeThePromptIsParked() {
        Arrival early = fetch(remote, TARGET);
        assertSucceeds(remote.client.connect(remote.addresses, PATIENCE));
        park(PATIENCE);
        assertSucceeds(early);
    }

    @Test
    void anUnknownKeyFailsOnceTheWaitIsOver() {
        restartServer(Duration.ofMillis(20));
        assertFails(
                Reason.STALE_TICKET,
                "not parked within 20 ms",
                fetch(remote, TARGET).await());
    }

    @Test
    void aKeyThatComesWithOtherTokensCanNeitherFetchNorRenewThePrompt() {
        park(PATIENCE);
        RemotePrompt other = meeting.remote(decode, 1, PromptKey.of(key.name(), new int[] {1, 2, 4}));
        assertFails(Reason.REFUSED, "other tokens", fetch(other, TARGET).await());
        assertFails(Reason.REFUSED, "other tokens", other.renew().await());
        target.assertHolds(TARGET, 0, 0);
        assertSucceeds(fetch(remote, TARGET));
    }

    @Test
    void theNameAloneDeclinesAPromptWhoseRequestWasRejectedUnread() {
        ParkedPrompt parked = park(PATIENCE);
        RemotePrompt unread = meeting.remote(decode, 1, PromptKey.of(key.name(), new int[] {0}));
        assertSucceeds(unread.decline());
        assertEquals(Reason.PEER_CANCELLED, parked.await().reason());
    }

    @Test
    void aPromptThatNobodyFetchesExpiresAndDecodeHearsWhy() {
        assertFails(
                Reason.TIMED_OUT,
                "neither fetched nor renewed",
                park(Duration.ofMillis(20)).await());
        assertFails(
                Reason.STALE_TICKET,
                "neither fetched nor renewed",
                fetch(remote, TARGET).await());
        assertFails(Reason.STALE_TICKET, "no longer holds", remote.renew().await());
    }

    @Test
    void aRenewedPromptOutlivesALaterOneWhichStillExpires() {
        assertSucceeds(remote.client.connect(remote.addresses, PATIENCE));
        Duration timeout = Duration.ofSeconds(3);
        ParkedPrompt renewed = park(timeout);
        ParkedPrompt later = server.park(PromptKey.random(new int[0]), TOKENS, timeout.plusMillis(200));
        while (later.poll().isEmpty()) {
            assertSucceeds(remote.renew());
        }
        assertEquals(Reason.TIMED_OUT, later.await().reason());
        assertSucceeds(fetch(remote, TARGET));
        assertSucceeds(renewed);
    }

    @Test
    void aDeclineFreesThePromptAndMayBeRepeated() {
        ParkedPrompt parked = park(PATIENCE);
        assertSucceeds(remote.decline());
        assertFails(Reason.PEER_CANCELLED, "declined", parked.await());
        assertSucceeds(remote.decline());
    }

    @Test
    void aCancelledFetchLeavesThePromptForAnotherTry() {
        ParkedPrompt parked = server.park(key, TOKENS, PATIENCE);
        add(parked, 10);
        Arrival preempted = fetch(remote, OTHER);
        assertSucceeds(remote.renew());
        preempted.cancel();
        assertEquals(Reason.CANCELLED, preempted.await().reason());
        add(parked, TOKENS);
        assertSucceeds(fetch(remote, TARGET));
        target.assertHolds(TARGET, 0, TOKENS);
        assertSucceeds(parked);
    }

    @Test
    void aKeptPromptCanBeFetchedAgainAfterAPreemption() {
        ParkedPrompt parked = park(PATIENCE);
        try (Slots slots = decode.claim(TOKENS, OTHER)) {
            assertSucceeds(remote.fetchAndKeep(slots, PATIENCE));
        }
        assertSucceeds(remote.renew());
        assertSucceeds(fetch(remote, TARGET));
        target.assertHolds(TARGET, 0, TOKENS);
        assertSucceeds(parked);
    }

    @Test
    void aFetchThatWaitsForPrefillEndsAtItsDeadline() {
        add(server.park(key, TOKENS, PATIENCE), 10);
        try (Slots slots = decode.claim(TOKENS, TARGET)) {
            for (int millis = 1; millis < 200; millis *= 2) {
                assertEquals(
                        Reason.TIMED_OUT,
                        remote.fetch(slots, Duration.ofMillis(millis)).await().reason());
            }
        }
    }

    @Test
    void blocksThatAFetchHasYetToFillCannotBeClaimed() {
        Arrival waiting = fetch(remote, TARGET);
        assertThrows(ConflictException.class, () -> decode.claim(TOKENS, new int[] {2, 0, 13}));
        park(PATIENCE);
        assertSucceeds(waiting);
        decode.claim(TOKENS, new int[] {2, 0, 13}).close();
    }

    @Test
    void aCancelFreesNoBlockThatPrefillStillComputes() {
        ParkedPrompt parked = parkWhileComputing();
        Arrival arrival = fetch(remote, TARGET);
        parked.cancel();
        assertFalse(arrival.await().succeeded());
        assertFalse(server.drain(Duration.ofMillis(50)));
        assertEquals(SOURCE.length, prefill.pools().getFirst().heldBlocks());
        computed.complete(null);
        assertEquals(Reason.CANCELLED, parked.await().reason());
    }

    @Test
    void aLayerIsUsableOnlyOnceEveryChunkOfItHasArrived() {
        ParkedPrompt parked = server.park(key, TOKENS, PATIENCE);
        add(parked, 10);
        Arrival arrival = fetch(remote, TARGET);
        Operation layer = arrival.layer(0);
        assertSucceeds(remote.renew());
        assertTrue(layer.poll().isEmpty());
        add(parked, TOKENS);
        assertSucceeds(layer);
        target.assertHolds(TARGET, 0, TOKENS);
        assertSucceeds(arrival);
    }

    @Test
    void aDrainingServerRefusesNewPromptsAndServesTheParkedOnes() {
        park(PATIENCE);
        assertFalse(server.drain(Duration.ZERO));
        assertFails(
                Reason.CLOSED,
                "stopping",
                server.park(PromptKey.random(new int[0]), TOKENS, PATIENCE).await());
        assertSucceeds(fetch(remote, TARGET));
        assertTrue(server.drain(PATIENCE));
    }

    @Test
    void aPrefillThatStopsEndsItsPromptsAndTheFetchesThatWait() {
        ParkedPrompt parked = server.park(key, TOKENS, PATIENCE);
        add(parked, 10);
        Arrival arrival = fetch(remote, TARGET);
        meeting.prefill.close();
        assertEquals(Reason.CLOSED, parked.await().reason());
        assertFalse(arrival.await().succeeded());
    }

    @Test
    void aPrefillThatComesBackWithAnotherLayoutIsAskedForItAgain() {
        assertSucceeds(remote.client.connect(remote.addresses, PATIENCE));
        Tensor reordered = new Tensor(0, "", "kv=2 block head=2 token=4 value=3");
        reordered.fill(SOURCE, 0, TOKENS);
        prefill = cache(meeting.prefill, 0, 1, full(4, reordered));
        restartServer(PATIENCE);
        park(PATIENCE);
        assertSucceeds(fetch(remote, TARGET));
        target.assertHolds(TARGET, 0, TOKENS);
    }

    @Test
    void aCacheThatCannotBeConvertedFreesThePrompt() {
        ParkedPrompt parked = park(PATIENCE);
        decode = cache(meeting.decode, 0, 1, full(8, new Tensor(0, "latent", "block token=8 value=3")));
        assertEquals(
                Reason.LAYOUT_MISMATCH,
                fetch(meeting.remote(decode, 1, key), TARGET).await().reason());
        assertFails(Reason.LAYOUT_MISMATCH, "cannot convert", parked.await());
    }

    @Test
    void prefillLetsGoOnlyOnceEveryDecodeRankHasItsShare() {
        ParkedPrompt parked = park(PATIENCE);
        for (int rank = 0; rank < 2; rank++) {
            assertSucceeds(remote.renew());
            decode = cache(
                    meeting.decode, rank, 2, full(8, new Tensor(0, "", "block token=8 kv=2 value=3").heads(rank, 2)));
            assertSucceeds(fetch(meeting.remote(decode, 1, key), TARGET));
        }
        assertSucceeds(parked);
    }

    @Test
    void misuseThrowsAndLeavesThePromptParked() {
        ParkedPrompt parked = server.park(key, TOKENS, PATIENCE);
        add(parked, 10);
        assertRefused("parked already", () -> park(PATIENCE));
        assertRefused("must end after token 10", () -> add(parked, 10));
        assertRefused("within the prompt's 21", () -> add(parked, 22));
        Slots foreign = decode.claim(TOKENS, TARGET);
        assertRefused("another cache", () -> parked.add(foreign));
        foreign.close();
        awaitRelease(foreign);
        add(parked, TOKENS);
        assertSucceeds(fetch(remote, TARGET));
    }

    @Test
    void aKeyIsCheckedAndNeverShownWhole() {
        assertRefused("16 to 128 letters", () -> PromptKey.of("short", new int[0]));
        assertRefused("16 to 128 letters", () -> PromptKey.of(key.name() + "\n", new int[0]));
        assertFalse((key + " " + remote + " " + park(PATIENCE)).contains(key.name()));
    }

    @Test
    void warmingUpSkipsThePathsThatAreNotInstalled() throws IOException {
        assertEquals(Set.of("tcp"), WarmUp.run());
    }

    @Test
    void warmingUpLeavesNoTrace() throws IOException {
        KvCache.warmUp();
        park(PATIENCE);
        assertSucceeds(fetch(remote, TARGET));
    }
}
