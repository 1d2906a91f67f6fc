package io.kvbridge.examples;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.examples.batching.ContinuousBatching;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

@Timeout(120)
class ExamplesTest {
    @Test
    void theQuickStartsConsumerGetsTheProducersBytes() throws Throwable {
        assertEquals(
                "keys and values", output(() -> QuickStart.main(new String[0])).strip());
    }

    @Test
    void theConnectorMovesSevenBlocksOrTheFourThatItLacksOrGivesUp() throws Throwable {
        String output = output(() -> Connector.main(new String[0]));
        long blockBytes = 4 * 2 * 16 * 4 * 64;
        assertTrue(output.contains("whole: succeeded: " + 7 * blockBytes + " bytes"), output);
        assertTrue(output.contains("layer-wise: succeeded: " + 7 * blockBytes + " bytes"), output);
        assertTrue(output.contains("prefix: succeeded: " + 4 * blockBytes + " bytes"), output);
        assertTrue(output.matches("(?s).*late: (PEER_)?TIMED_OUT.*gone: CANCELLED.*down: PEER_CANCELLED.*"), output);
    }

    @Test
    void continuousBatchingGivesTheRightTextsThroughAnAbortAPreemptionAndALostPrompt() throws Throwable {
        String output = output(() -> ContinuousBatching.main(new String[0]));
        for (String words : List.of("2 is aborted", "is preempted", "4 is recomputed", "\n0 blocks are still in use")) {
            assertTrue(output.contains(words), output);
        }
        assertEquals(
                5,
                output.lines().filter(line -> line.endsWith("the right text")).count(),
                output);
        assertEquals(
                List.of(),
                output.lines()
                        .filter(line -> line.matches("request [^4] is recomputed.*"))
                        .toList());
    }

    @Test
    void theSecondEngineLoadsThePrefixThatTheFirstStored() throws Throwable {
        assertEquals(
                List.of("loaded 0 tokens, and computed 100", "loaded 96 tokens, and computed 54"),
                output(() -> SharedPrefix.main(new String[0])).lines().toList());
    }

    @Test
    void anEmptyPollAllocatesNothingHoweverManyArePending() throws Throwable {
        String output = output(() -> PollingBenchmark.main(new String[] {"1"}));
        assertTrue(output.matches("(?s)10 pending: .* 0.000 bytes.*10000 pending: .* 0.000 bytes.*"), output);
    }

    @Test
    void theLayerwiseBenchmarkReportsBothWays() throws Throwable {
        String output = output(() -> LayerwiseBenchmark.main(new String[] {"tcp", "40", "0", "1"}));
        assertTrue(output.matches("(?s).*all at once [\\d.]+ ms, layer-wise [\\d.]+ ms, ratio.*"), output);
    }

    @Test
    void theObserverSeesTheGrantThatHoldsABlockAndTheReadThatFollows() throws Throwable {
        String output = output(() -> Observing.main(new String[0]));
        assertTrue(output.matches("(?s).*a read grant.*read-transfer .*count 1, 6291456 bytes.* GB/s.*"), output);
    }

    @Test
    void everyTokenOfFourRanksOfExpertsIsAsInOneProcess() throws Throwable {
        String output = output(() -> ExpertParallel.main(new String[0]));
        assertEquals(
                4,
                output.lines()
                        .filter(line -> line.matches("rank \\d: ([1-9]\\d+) of \\1 tokens .*"))
                        .count(),
                output);
    }

    private static String output(Executable example) throws Throwable {
        PrintStream original = System.out;
        ByteArrayOutputStream captured = new ByteArrayOutputStream();
        System.setOut(new PrintStream(captured, true, StandardCharsets.UTF_8));
        try {
            example.execute();
        } finally {
            System.setOut(original);
        }
        return captured.toString(StandardCharsets.UTF_8);
    }
}
