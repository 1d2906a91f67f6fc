package io.kvbridge.transport.rdma;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Availability;
import io.kvbridge.Bridge;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The path under the core, through the public API. On the verbs double, so all of it is simulated. */
final class TransferTest extends OnTheDouble {
    private static final Options PATIENT = Options.within(Duration.ofMinutes(2));
    private static final int BLOCK_BYTES = 65536;

    private Bridge source;
    private Bridge reader;
    private Pool from;
    private Pool to;

    @Test
    void rdmaIsChosenOverTcpAndCalledSimulated() throws IOException {
        startBridges(bridge());

        assertEquals("rdma", succeed(read(0), 0).path());
        assertTrue(Availability.ofPaths(Settings.defaults().paths("rdma"))
                .getFirst()
                .simulated());
    }

    @Test
    void tinyRunsArePackedIntoFewReads() throws IOException {
        startBridges(bridge());
        Ticket ticket = source.grantRead(PATIENT, from.claim(0).view().bytes(0, 64, 128, 512))
                .ticket();

        Outcome outcome = reader.read(ticket, PATIENT, to.claim(0).view().bytes(64, 64, 128, 512))
                .await();

        assertEquals("rdma+packed", outcome.path());
        assertTrue(VerbsDouble.count("reads") < 8);
        for (int at = 0; at < BLOCK_BYTES; at += 128) {
            assertEquals(
                    -1, from.block(0, 0).asSlice(at, 64).mismatch(to.block(0, 0).asSlice(at + 64, 64)));
        }
    }

    @Test
    void aCopyThatOnlySharedTheDestroyedQueuePairsIsRetried() throws IOException {
        startBridges(bridge());
        holdReads();
        Operation cancelled = read(0);
        Operation bystander = read(1);
        Await.until("both are in flight", () -> VerbsDouble.count("reads") >= 2);

        cancelled.cancel();
        assertEquals(Reason.CANCELLED, cancelled.await().reason());
        VerbsDouble.set("reads_left", -1);

        assertEquals("rdma", succeed(bystander, 1).path());
        assertArrayEquals(new byte[BLOCK_BYTES], to.block(0, 0).toArray(JAVA_BYTE));
    }

    @Test
    void blocksAreQuarantinedWhileAQueuePairWillNotGoAndComeBackWhenItDoes() throws IOException {
        startBridges(closedLater(Bridge.start(Settings.defaults().drainTimeout(Duration.ofMillis(200)))));
        holdReads();
        Operation read = read(0);
        Await.until("it is in flight", () -> VerbsDouble.count("reads") >= 1);
        VerbsDouble.set("destroy_fails", 1);

        read.cancel();

        assertThrows(QuarantinedException.class, read::await);
        assertEquals(1, to.heldBlocks());
        VerbsDouble.set("destroy_fails", 0);
        Await.until("the block comes back", () -> to.heldBlocks() == 0 && reader.healthy());
    }

    @ParameterizedTest
    @CsvSource({"down, 1, rdma", "silent, 1, rdma", "down, 3, tcp", "silent, 3, tcp"})
    void aCopyInFlightMovesToAnotherNicAndThenToTcp(String fault, int nics, String path) throws IOException {
        // The slow NIC is kept in reserve, so the copy is on the other.
        VerbsDouble.set("slow", 0b10);
        startBridges(bridge());
        holdReads();
        Operation read = read(0);
        Await.until("it is in flight", () -> VerbsDouble.count("reads") >= 1);

        VerbsDouble.set(fault, nics);
        VerbsDouble.set("reads_left", -1);

        assertEquals(path, succeed(read, 0).path());
        VerbsDouble.set(fault, 0);
        Await.until("copies are back on RDMA", () -> succeed(read(1), 1).path().equals("rdma"));
    }

    private void startBridges(Bridge destination) throws IOException {
        source = bridge();
        reader = destination;
        from = source.allocate(1, BLOCK_BYTES, 3);
        to = reader.allocate(1, BLOCK_BYTES, 3);
        for (int block = 0; block < 3; block++) {
            from.block(0, block).copyFrom(new Blocks(Blocks.HOST, 1, 1, BLOCK_BYTES).random().bytes);
        }
    }

    private void holdReads() {
        succeed(read(2), 2);
        VerbsDouble.set("reads_left", 0);
        VerbsDouble.set("reads", 0);
    }

    private Operation read(int block) {
        try (Lease prompt = from.claim(block);
                Lease slot = to.claim(block)) {
            return reader.read(source.grantRead(PATIENT, prompt.view()).ticket(), PATIENT, slot.view());
        }
    }

    private Outcome succeed(Operation read, int block) {
        Outcome outcome = read.await();
        assertTrue(outcome.succeeded(), outcome::toString);
        assertEquals(-1, from.block(0, block).mismatch(to.block(0, block)));
        return outcome;
    }
}
