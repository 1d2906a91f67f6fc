package io.kvbridge.transport.tcp;

import static io.kvbridge.transport.tcp.TwoBridges.SOON;
import static io.kvbridge.transport.tcp.TwoBridges.assertEnds;
import static io.kvbridge.transport.tcp.TwoBridges.assertSucceeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class ObservingTest {
    private static final long BYTES = 2 * 3 * 65_536;

    private TwoBridges two;
    private String address;
    private Lease prompt;
    private Lease slots;

    @BeforeEach
    void start() throws IOException {
        two = new TwoBridges(
                Settings.defaults().secret("open sesame").drainTimeout(Duration.ofSeconds(30)), 2, 65_536, 8);
        address = two.owner.address().orElseThrow();
        prompt = two.ownerPool.claim(5, 1, 3);
        slots = two.holderPool.claim(0, 2, 4);
    }

    @AfterEach
    void stop() {
        two.close();
    }

    @Test
    void bothEndsCountByPeerPathAndReason() {
        Grant grant = two.owner.grantRead(SOON.readers(2), prompt.view());
        assertSucceeds(two.holder.read(grant.ticket(), slots.view()));
        assertSucceeds(two.holder.read(grant.ticket(), slots.view()));
        assertSucceeds(grant);
        assertEnds(Reason.STALE_TICKET, two.holder.read(grant.ticket(), slots.view()));

        assertEquals(
                Set.of(
                        List.of("read-copy", address, "tcp", Reason.NONE, 2L, 2 * BYTES),
                        List.of("read-transfer", address, "tcp", Reason.NONE, 2L, 2 * BYTES),
                        List.of("read-copy", address, "none", Reason.STALE_TICKET, 1L, 0L),
                        List.of("read-transfer", address, "none", Reason.STALE_TICKET, 1L, 0L)),
                rows(two.holder));
        assertEquals(Set.of(List.of("read-grant", "127.0.0.1", "tcp", Reason.NONE, 1L, 2 * BYTES)), rows(two.owner));
    }

    private static Set<List<Object>> rows(Bridge bridge) {
        return bridge.statistics().series().stream()
                .map(row -> List.<Object>of(
                        row.operation(), row.peer(), row.path(), row.reason(), row.count(), row.bytes()))
                .collect(Collectors.toSet());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theRateLeavesOutTimeBehindTheOwnersGate(boolean push) {
        CompletableFuture<Void> computed = new CompletableFuture<>();
        View gated = prompt.view().after(Gate.of(computed));
        Grant grant = push ? two.owner.grantWrite(SOON, gated) : two.owner.grantRead(SOON, gated);
        Operation transfer =
                push ? two.holder.write(grant.ticket(), slots.view()) : two.holder.read(grant.ticket(), slots.view());
        awaitDump(two.owner, "1 copies in flight");
        awaitDump(two.holder, "the owner's gate", "[2-9]\\d\\d+ ms old|\\d{4} ms old");
        assertTrue(two.holder.statistics().gbPerSecond(address).isEmpty());

        long opened = System.nanoTime();
        computed.complete(null);
        assertSucceeds(transfer);

        double slowest = (double) BYTES / (System.nanoTime() - opened);
        assertTrue(two.holder.statistics().gbPerSecond(address).orElseThrow() >= slowest);
    }

    @Test
    void theDumpSaysWhoHoldsABlockAndWhatItWaitsFor() {
        Grant grant = two.owner.grantRead(SOON, prompt.view());
        prompt.close();
        assertContains(
                two.ownerPool.dump(1), "a closed lease on [5, 1, 3]", "a read grant", "a peer to use its ticket");
        assertContains(two.ownerPool.dump(2), "is free");

        try (Transfer _ = two.holder.open(grant.ticket(), SOON);
                Lease.Writing _ = slots.writing(slots.view().planes(1))) {
            awaitDump(two.owner, "the transfer of 127.0.0.1:\\d+ to finish");
            assertContains(two.holderPool.dump(4), "an open lease", "the engine has declared", "in planes [1]");
            assertContains(two.holder.dump(), "the link to " + address + ": 1 transfers");
            String both = two.owner.dump() + two.holder.dump();
            assertFalse(both.contains("sesame") || both.contains(grant.ticket().encode()), both);
        }
        grant.await();
        assertContains(two.ownerPool.dump(1), "is free");
    }

    @Test
    void aLongDumpIsCutShortAndKeepsTheClosedLeases() {
        IntStream.range(0, 1000).forEach(_ -> two.ownerPool.claim(7));
        try (Lease last = two.ownerPool.claim(6)) {
            two.owner.grantRead(SOON, last.view());
        }
        assertContains(two.owner.dump(), "a closed lease on [6]", "and 938 more leases");
    }

    @Test
    void theFlightRecorderSeesOperationsAndFailures(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("bridge.jfr");
        try (Recording recording = new Recording()) {
            recording.enable("io.kvbridge.Operation").withoutThreshold();
            recording.start();
            Grant grant = two.owner.grantRead(SOON, prompt.view());
            assertSucceeds(two.holder.read(grant.ticket(), slots.view()));
            assertEnds(Reason.STALE_TICKET, two.holder.read(grant.ticket(), slots.view()));
            recording.dump(file);
        }
        List<RecordedEvent> events = RecordingFile.readAllEvents(file);
        RecordedEvent read = transferEvent(events, "io.kvbridge.Operation", "NONE");
        assertEquals(BYTES, read.getLong("bytes"));
        assertEquals(List.of(address, "tcp"), List.of(read.getString("peer"), read.getString("path")));
        assertTrue(read.getDuration().isPositive());
        assertContains(
                transferEvent(events, "io.kvbridge.Failure", "STALE_TICKET").getString("detail"), "grant");
    }

    private static RecordedEvent transferEvent(List<RecordedEvent> events, String type, String reason) {
        return events.stream()
                .filter(event -> event.getEventType().getName().equals(type)
                        && event.getString("operation").equals("read-transfer")
                        && event.getString("reason").equals(reason))
                .findFirst()
                .orElseThrow();
    }

    private static void awaitDump(Bridge bridge, String... patterns) {
        while (!Arrays.stream(patterns).allMatch(pattern -> bridge.dump().matches("(?s).*(" + pattern + ").*"))) {
            assertFalse(Thread.currentThread().isInterrupted(), bridge::dump);
            LockSupport.parkNanos(1_000_000);
        }
    }

    private static void assertContains(String text, String... parts) {
        Arrays.stream(parts).forEach(part -> assertTrue(text.contains(part), part + " is not in:\n" + text));
    }
}
