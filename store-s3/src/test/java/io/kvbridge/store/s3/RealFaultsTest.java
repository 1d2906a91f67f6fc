package io.kvbridge.store.s3;

import static io.kvbridge.store.testing.Entries.figure;
import static io.kvbridge.store.testing.Entries.found;
import static io.kvbridge.store.testing.Entries.range;
import static io.kvbridge.store.testing.Entries.read;
import static io.kvbridge.store.testing.Entries.write;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.testing.Loan;
import io.kvbridge.store.testing.Minio;
import io.kvbridge.store.testing.Relay;
import io.kvbridge.store.testing.Wait;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@EnabledIfEnvironmentVariable(named = Minio.VARIABLE, matches = ".+")
class RealFaultsTest extends MinioRig {
    private static final List<Entry> SPAN = range(0, 16, SIZE);
    private static final List<Entry> OTHER_SPAN = range(16, 32, SIZE);
    private static final Duration HASTY = Duration.ofMillis(400);

    @ParameterizedTest
    @CsvSource({"bytes,15", "header,1", "swapped,0", "entries swapped,0"})
    void aDamagedObjectCostsMissesAndCanBeWrittenAgain(String damage, int hits) throws IOException {
        S3Driver node = node(ROOMY);
        write(node, range(0, 32, SIZE));
        byte[] object = get(keyOf(SPAN));
        int record = object.length / 16;
        switch (damage) {
            case "bytes" -> object[object.length - 1] ^= 1;
            case "header" -> object[record + 50] ^= 1;
            case "swapped" -> object = get(keyOf(OTHER_SPAN));
            default -> System.arraycopy(object, record + EntryHeader.BYTES, object, EntryHeader.BYTES, (int) SIZE);
        }
        put(keyOf(SPAN), object);
        assertEquals(SPAN.subList(0, hits), read(node, SPAN));
        assertEquals(1, figure(node, "damagedEntries"));
        assertEquals(List.of(), found(node, SPAN));
        write(node, SPAN);
        assertEquals(SPAN, read(node, SPAN));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 8})
    void aTruncatedObjectCostsMissesAndIsDeleted(int firstRead) throws IOException {
        S3Driver node = node(ROOMY);
        write(node, SPAN);
        put(keyOf(SPAN), Arrays.copyOf(get(keyOf(SPAN)), (int) (3 * SIZE)));
        assertEquals(
                firstRead == 0 ? 2 : 0, read(node, SPAN.subList(firstRead, 16)).size());
        assertEquals(List.of(), found(node, SPAN));
        assertEquals(1, figure(node, "damagedEntries"));
        assertEquals(List.of(), objects());
    }

    @Test
    void aMissingObjectCostsMissesButForWhatAnotherHolds() throws IOException {
        S3Driver node = node(ROOMY);
        write(node, SPAN);
        delete(keyOf(SPAN));
        write(node(ROOMY), SPAN.subList(0, 5));
        assertEquals(SPAN.subList(0, 5), read(node, SPAN));
        assertEquals(0, figure(node, "readErrors"));
    }

    @Test
    void aBusyServerCostsMissesAndIsThenLeftAloneForAWhile() throws IOException {
        S3Driver node = node(ROOMY);
        write(node, SPAN);
        relay.set(Relay.Mode.BUSY);
        List<Loan> loans =
                Stream.of(0, 2, 4).map(number -> Loan.empty(SPAN.get(number))).toList();
        node.read(List.copyOf(loans));
        assertEquals(List.of(), write(node, OTHER_SPAN));
        assertTrue(loans.stream().noneMatch(Loan::hit));
        assertEquals(1, figure(node, "writeErrors"));
        assertTrue(figure(node, "readErrors") >= 3);
        Wait.until("a look-up asks nothing", () -> {
            long requests = relay.requests(".*");
            return found(node, OTHER_SPAN).isEmpty() && relay.requests(".*") == requests;
        });
        assertFalse(node.remove(SPAN));

        relay.set(Relay.Mode.PASS);
        pass(Duration.ofMinutes(1));
        assertEquals(SPAN, read(node, SPAN));
    }

    @ParameterizedTest
    @ValueSource(strings = {"CUT_ANSWERS", "STALL_ANSWERS"})
    void anAnswerThatBreaksOffCostsMissesAndTheObjectStays(Relay.Mode fault) throws IOException {
        List<Entry> large = range(0, 4, 200_000);
        write(node(ROOMY), large);
        S3Driver node = open(tier(ROOMY), HASTY);
        Wait.until("it is found", () -> found(node, large).equals(large));
        relay.set(fault);
        assertEquals(List.of(), read(node, large));
        assertTrue(figure(node, "readErrors") > 0);
        relay.set(Relay.Mode.PASS);
        assertEquals(large, read(node(ROOMY), large));
    }

    @Test
    void aStalledServerEndsEveryCallAndAWriteInDoubtBarsAPromiseOfRemoval() throws IOException {
        S3Driver node = open(tier(ROOMY), HASTY);
        Wait.until("a write succeeds", () -> write(node, SPAN.subList(0, 1)).size() == 1);
        List<Entry> doubted = SPAN.subList(1, 16);
        // It has just listed the span, so the next thing that it sends is the PUT.
        Wait.until("a PUT goes unanswered", () -> {
            relay.set(Relay.Mode.PASS);
            assertEquals(List.of(), found(node, doubted));
            relay.set(Relay.Mode.SILENT);
            long puts = relay.requests("PUT .*");
            assertEquals(List.of(), write(node, doubted));
            return relay.requests("PUT .*") > puts;
        });
        assertEquals(List.of(), found(node, OTHER_SPAN));

        relay.set(Relay.Mode.PASS);
        Wait.until("removals work", () -> node.remove(OTHER_SPAN));
        assertFalse(node.remove(doubted));
        pass(Duration.ofMinutes(3));
        Wait.until("the doubt has passed", () -> node.remove(doubted));
    }

    @Test
    void aNodeThatMayNotDeleteStopsWritingAtTheBudget() throws IOException {
        write(node(ROOMY), range(0, 64, SIZE));
        relay.set(Relay.Mode.NO_DELETES);
        S3Driver node = open(tier(40 * SIZE), PATIENT);
        Wait.until("its sweep fails", () -> figure(node, "readErrors") > 0);
        assertEquals(List.of(), write(node, range(64, 80, SIZE)));
        assertEquals(64 * SIZE, storedBytes());
    }

    @Test
    void wrongCredentialsAreOneClearLineAndThenMisses() throws IOException {
        write(node(ROOMY), SPAN);
        PrintStream usual = System.err;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, StandardCharsets.UTF_8));
        S3Driver node;
        try {
            node = open(tier(ROOMY).credentials(Minio.ACCESS_KEY, "wrong-secret"), PATIENT);
            assertEquals(List.of(), read(node, SPAN));
        } finally {
            System.setErr(usual);
        }
        List<String> lines = log.toString(StandardCharsets.UTF_8).lines().toList();
        assertEquals(1, lines.size(), lines.toString());
        assertTrue(
                lines.getFirst().contains("the server refuses the credentials (HTTP 403 SignatureDoesNotMatch)"),
                lines.getFirst());
        assertFalse(lines.getFirst().contains("wrong-secret"));
        assertEquals(List.of(), write(node, OTHER_SPAN));
    }

    @Test
    void aClosedTierGivesBuffersBackAndPromisesNoRemoval() throws IOException {
        S3Driver node = node(ROOMY);
        Loan last = Loan.filled(SPAN.getFirst());
        node.write(List.of(last));
        node.close();
        assertTrue(last.whole());
        assertEquals(List.of(), read(node, SPAN));
        assertEquals(List.of(), write(node, OTHER_SPAN));
        assertFalse(node.remove(SPAN));
    }
}
