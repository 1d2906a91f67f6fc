package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class StoreCommandTest {
    private static final String TRACE = """
            {"input_length": 1600, "hash_ids": [1, 2, 3, 4]}
            {"input_length": 2048, "hash_ids": [1, 2, 3, 18446744073709551615]}
            {"hash_ids": [1, 7], "input_length": 1000}
            """;

    @TempDir
    private Path folder;

    private Path trace(String text) throws IOException {
        return Files.writeString(folder.resolve("trace.jsonl"), text);
    }

    private static String fetch(String url) throws IOException {
        try (InputStream in = URI.create(url).toURL().openStream()) {
            return new String(in.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    @Test
    void replayWithNoNodesStartsItsOwnAndHits() {
        JsonNode result = Ran.command("store replay --requests 200 --block-bytes 1001 --json")
                .json(0);
        assertTrue(result.get("hitRate").asDouble() > 0.4, result::toString);
        assertEquals(result.get("hitBlocks"), result.at("/hitsByTier/memory"));
        assertEquals(
                0,
                result.get("corruptBytes").asLong()
                        + result.get("blocksLeaked").asLong()
                        + result.get("failedCalls").asLong());
    }

    @Test
    void aNodeServesReplaysAndBenchmarksShowsItsFiguresAndDrains() throws Exception {
        Path trace = trace("\uFEFF" + TRACE.replace("\n", "\r\n\r\n"));
        try (ServedNode first = ServedNode.start("--memory=8MiB", "--metrics=127.0.0.1:0", "--tenant=*=4MiB,2MiB");
                ServedNode second = ServedNode.start("--memory=8MiB")) {
            JsonNode cold = Ran.command(
                            "store replay --block-bytes 4096 --json --nodes", first.address(), "--trace", trace)
                    .json(0);
            assertEquals(
                    List.of(3, 10, 4),
                    Stream.of("requests", "blocks", "hitBlocks")
                            .map(name -> cold.get(name).asInt())
                            .toList());
            JsonNode node = Ran.command("store status --json --nodes", first.address())
                    .json(0)
                    .at("/nodes/0");
            assertEquals(
                    List.of(4, 4 * 4096, 0),
                    Stream.of("entries", "memoryBytes", "diskBytes")
                            .map(name -> node.required(name).asInt())
                            .toList());
            String metrics = fetch(first.metrics());
            assertTrue(
                    metrics.contains("kvbridge_store_hits_total{tier=\"memory\"} 4.0")
                            && metrics.contains("kvbridge_healthy 1.0"),
                    metrics);
            assertEquals("healthy\n", fetch(first.metrics().replace("/metrics", "/health")));

            for (String mode : List.of("read", "write", "lookup")) {
                JsonNode bench = Ran.command(
                                "store bench --json --blocks 8 --block-bytes 5000 --pool-bytes 1MiB --in-flight 2 --seconds 0.05 --warmup-seconds 0.01 --mode",
                                mode,
                                "--nodes",
                                second.address())
                        .json(0);
                Ran.assertHasReleasedFields("bench", bench);
                assertTrue(bench.get("verified").asBoolean());
            }

            Ran.command("store drain", first.address()).assertOneLine(1, "knows no other node");
            String both = first.address() + "," + second.address();
            assertEquals(
                    4,
                    Ran.command("store drain --json", first.address(), "--nodes", both)
                            .json(0)
                            .get("movedEntries")
                            .asInt());
            assertEquals(0, first.stop());
            Ran afterwards =
                    Ran.command("store replay --block-bytes 4096 --read-only --json --nodes", both, "--trace", trace);
            assertEquals(8, afterwards.json(0).get("hitBlocks").asInt());
            Ran.command("store status --nodes", both).assertOneLine(1, "UNREACHABLE");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            store                                      | name a command: serve
            store replay --nodes nowhere               | must be HOST:PORT
            store replay --nodes a:1 --memory 1G       | given no nodes
            store replay --block-bytes 2GiB            | from 1 byte to 1 GiB
            store replay --timeout 100000              | at most a day
            store replay --disk-bytes 1G               | --disk and --disk-bytes go together
            store serve --listen 0.0.0.0:0             | KVBRIDGE_SECRET
            store serve --listen 127.0.0.1:0 --memory 60TiB      | this machine has
            store serve --listen 127.0.0.1:0 --tenant a=much     | 'much' is not a size
            store serve --listen 127.0.0.1:0 --metrics 9410      | --metrics needs HOST:PORT
            store drain nowhere                        | must be HOST:PORT
            """)
    void badUsageIsOneLineThatNamesTheCause(String command, String cause) {
        Ran.command(command).assertOneLine(2, cause);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"input_length": 600}                       | line 1 has no hash_ids
            {"input_length": 600, "hash_ids": [1.5]}    | whole numbers
            {"input_length": 600, "hash_ids": 7}        | to be a list
            input_length                                | it is not JSON
            """)
    void aTraceWithoutBlockIdsIsRefused(String text, String cause) throws IOException {
        Ran.command("store replay --trace", trace(text)).assertOneLine(2, cause);
    }
}
