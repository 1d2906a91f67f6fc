package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Settings;
import io.kvbridge.cli.peer.MemoryBudget;
import io.kvbridge.cli.peer.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class HandoffCommandTest {
    private static Server server;

    @TempDir
    Path folder;

    @BeforeAll
    static void serve() {
        server = new Server(Settings.defaults().listen("127.0.0.1:0"), ServeCommand.JOBS, new MemoryBudget(1 << 30));
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    private Ran handoff(String options, String config, int... prompts) throws IOException {
        Path model = Files.writeString(folder.resolve("config.json"), config);
        Path trace = Files.write(
                folder.resolve("trace.jsonl"),
                IntStream.of(prompts)
                        .mapToObj(n -> "{\"input_length\": " + n + "}")
                        .toList());
        return Ran.command("handoff --json --timeout 100 " + options, "--model", model, "--trace", trace);
    }

    private static void assertPromiseHeld(JsonNode result) {
        for (String count : List.of("corruptBytes", "lateWrites", "blocksLeaked")) {
            assertEquals(0, result.get(count).asLong(), count);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "grouped, --decode-block-tokens 24 --prefill-tp 2",
        "grouped, --prefill-layout fused --decode-layout Heads-Outermost --decode-tp 4 --layerwise",
        "grouped, --chunk-tokens 37 --layerwise",
        "grouped, --decode-tp 8 --decode-context-parallel 2 --chunk-tokens 50",
        "latent,  --decode-tp 4 --decode-context-parallel 4 --decode-block-tokens 8",
        "sliding, --decode-block-tokens 7 --decode-layout fused --chunk-tokens 16",
        "hybrid,  --prefill-tp 4 --decode-tp 2 --decode-layout heads-outermost --chunk-tokens 33",
    })
    void everyValueArrivesBetweenCachesThatDiffer(String model, String options) throws IOException {
        for (String mode : List.of("read", "write")) {
            String all = "--transport tcp --pool-bytes 256KiB --mode " + mode + " --peer " + server.address() + " "
                    + options;
            JsonNode result =
                    handoff(all, Configs.BY_NAME.get(model), 1, 100, 1000).json(0);
            assertEquals(3, result.get("succeeded").asInt());
            assertPromiseHeld(result);
        }
    }

    // The prompts take 1 + 7 + 63 = 71 blocks of 16 tokens, and their last 40 tokens 1 + 4 + 3 = 8.
    @ParameterizedTest
    @CsvSource({
        "grouped, '',                                      581632, 0",
        "grouped, --prefill-tp 1 --decode-tp 4,            581632, 0",
        "grouped, --prefill-tp 8 --decode-tp 2 --layerwise, 581632, 0",
        "grouped, --kv-dtype fp8 --decode-tp 8,            290816, 0",
        "latent,  --prefill-tp 2 --decode-tp 4,            129504, 0",
        "sliding, --layerwise --decode-tp 2,               161792, 0",
        "hybrid,  --prefill-tp 4 --decode-tp 2,            145408, 3264",
    })
    void everyKindOfModelArrivesWholeInChunksInBothModes(String model, String options, long bytes, long stateBytes)
            throws IOException {
        for (String mode : List.of("read", "write")) {
            String all =
                    "--transport tcp --pool-bytes 64KiB --mode " + mode + " --peer " + server.address() + " " + options;
            JsonNode result =
                    handoff(all, Configs.BY_NAME.get(model), 1, 100, 1000).json(0);
            Ran.assertHasReleasedFields("handoff", result);
            assertEquals("tcp", result.get("path").asString());
            assertEquals(3, result.get("succeeded").asInt());
            assertEquals(bytes, result.get("bytes").asLong());
            assertEquals(stateBytes, result.get("stateBytes").asLong());
            assertPromiseHeld(result);
        }
    }

    @Test
    void withNoPeerItStartsItsOwnAndEndsIt() {
        Ran ran = Ran.command("handoff --requests 1 --pool-bytes 64MiB --timeout 100");
        assertEquals(0, ran.exit(), ran::toString);
        assertTrue(ran.out().contains("268,435,456 bytes, 0 corrupt"), ran.out());
        assertEquals(List.of(), ProcessHandle.current().descendants().toList());
    }

    @ParameterizedTest
    @CsvSource({
        "cancel, read, CANCELLED", "cancel, write, CANCELLED",
        "timeout, read, TIMED_OUT", "timeout, write, TIMED_OUT",
        "freeze, read, ", "freeze, write, ",
        "kill, read, ", "kill, write, ",
    })
    void aFaultFailsEverySecondRequestAndThePromiseHolds(String fault, String mode, String reason) throws IOException {
        String options = "--transport tcp --pool-bytes 96MiB --block-tokens 256 --fault " + fault + " --mode " + mode;
        JsonNode result =
                handoff(options, Configs.GROUPED, 65_536, 190_000, 65_536).json(0);
        assertEquals(2, result.get("succeeded").asInt());
        assertEquals(1, result.get("failed").asInt());
        assertEquals(1, result.get("faults").asInt());
        assertEquals(2 * 65_536 * 512, result.get("bytes").asLong());
        assertTrue(reason == null || result.get("reasons").has(reason), result::toString);
        assertPromiseHeld(result);
    }

    @Test
    void aRequestTooQuickToHitStillFailsButIsNotCalledMidCopy() throws IOException {
        JsonNode result = handoff(
                        "--fault cancel --pool-bytes 1MiB --peer " + server.address(), Configs.GROUPED, 9, 9, 9, 9)
                .json(0);
        assertEquals(2, result.at("/reasons/CANCELLED").asInt());
        assertEquals(0, result.get("faultsMidCopy").asInt());
        assertPromiseHeld(result);
    }

    @Test
    void aJobBeyondThePeersLimitIsRefused() throws IOException {
        try (Server small =
                new Server(Settings.defaults().listen("127.0.0.1:0"), ServeCommand.JOBS, new MemoryBudget(1 << 20))) {
            handoff("--pool-bytes 2MiB --peer " + small.address(), Configs.GROUPED, 1)
                    .assertOneLine(1, "--max-bytes 1 MiB");
        }
    }
}
