package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.hwprofiles.profile.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Real runs on a fleet of network namespaces. */
@Timeout(900)
class FleetCommandsTest {
    private static final String COMMIT = "a".repeat(40);

    /** On a busy machine sound links differ several times over. The slowed one is hundreds of times slower. */
    private static final String SLOW_BELOW = "--slow-below=0.1";

    @TempDir
    Path folder;

    /** It leaves its page in {@code target}, to be looked at. */
    @Test
    void aSlowedLinkAStaleReportACopiedReportAndAnAbsentNodeAreNamedAndNothingElse() throws Exception {
        assumeTrue(NamespaceFleet.possible(), "it needs the right to make network namespaces");
        Path reports = folder.resolve("reports");
        String alone = profile("alone", "\"cases\": \"read.every-byte-arrives-and-no-other\"");
        String between = profile(
                "between",
                "\"peer\": \"source\", \"speed\": [{\"blocks\": 8, \"blockBytes\": 32768, \"baseline\": \"one-host-run\", \"floor\": 0.1}]");
        String hosts = "--hosts="
                + Files.write(
                        folder.resolve("hosts"),
                        IntStream.rangeClosed(1, 8)
                                .mapToObj(node -> "node-" + node + " " + NamespaceFleet.address(node) + ":7400")
                                .toList());

        try (NamespaceFleet fleet = new NamespaceFleet()) {
            fleet.build(8);
            fleet.slowLink(2, 3, "10mbit");
            for (List<Integer> together : List.of(List.of(1, 2), List.of(3, 4), List.of(5, 7))) {
                List<Process> runs = new ArrayList<>();
                for (int node : together) {
                    runs.add(fleet.kvbridge(node, "qualify", alone, "--out=" + reports.resolve("node-" + node)));
                }
                for (Process run : runs) {
                    assertEquals(0, run.waitFor());
                }
            }
            List<Process> peers = new ArrayList<>();
            for (int node = 1; node <= 7; node++) {
                peers.add(fleet.kvbridge(
                        node, "qualify-peer", between, "--listen=" + NamespaceFleet.address(node) + ":7400"));
            }
            for (Process peer : peers) {
                assertTrue(peer.inputReader().readLine().startsWith("listening on"));
            }
            Process run = fleet.kvbridge(
                    NamespaceFleet.HUB,
                    "qualify-fleet",
                    between,
                    hosts,
                    "--seconds=0.2",
                    "--parallel=1",
                    SLOW_BELOW,
                    "--out=" + reports);
            assertEquals(1, run.waitFor());
        }
        Files.copy(
                reports.resolve("node-1/report.json"),
                Files.createDirectory(reports.resolve("node-6")).resolve("report.json"));
        edit(
                reports.resolve("node-5/report.json"),
                "startedAt",
                Instant.now().minus(Duration.ofDays(30)).toString());
        try (Stream<Path> files = Files.walk(reports)) {
            // A build from a source archive knows no commit.
            for (Path file :
                    files.filter(one -> one.toString().endsWith(".json")).toList()) {
                edit(file, "commit", COMMIT);
            }
        }

        JsonNode result = Ran.command(
                        "check-fleet --json --allow-dirty --max-age 24 --commit " + COMMIT,
                        reports,
                        alone,
                        hosts,
                        SLOW_BELOW)
                .json(1);
        Files.copy(reports.resolve("fleet.html"), Path.of("target/fleet.html"), StandardCopyOption.REPLACE_EXISTING);

        List<String> objections =
                result.get("objections").valueStream().map(JsonNode::asString).toList();
        List<String> starts = List.of(
                "node-5: it is stale",
                "node-6: its report is a copy",
                "node-8: it has no report",
                "the link between node-2 and node-3: ");
        assertEquals(starts.size(), objections.size(), objections::toString);
        IntStream.range(0, starts.size())
                .forEach(i -> assertTrue(objections.get(i).startsWith(starts.get(i)), objections::toString));
        assertEquals("[\"node-8\"]", result.get("missing").toString());
        assertEquals("{\"virtual\":6}", result.get("kinds").toString());
    }

    @Test
    void badArgumentsGiveOneLine() throws IOException {
        Path one = Files.writeString(folder.resolve("one"), "a\n");
        Path two = Files.writeString(folder.resolve("two"), "a 127.0.0.1:1\nb 127.0.0.1:2\n");
        Ran.command("qualify-fleet --profile cpu --out", folder, "--hosts", two).assertOneLine(2, "network, b200-rdma");
        Ran.command("qualify-fleet --profile network --out", folder, "--hosts", one)
                .assertOneLine(2, "a link needs two");
        Ran.command("qualify-fleet --profile network --suite x --out", folder, "--hosts", two)
                .assertOneLine(2, "from-peer");
        Ran.command("qualify-fleet --profile network --out", folder, "--hosts", two)
                .assertOneLine(2, "KVBRIDGE_SECRET");
        Ran.command("check-fleet --profile cpu --commit " + COMMIT, one).assertOneLine(2, "is not a folder");
        Ran.command("check-fleet --profile cpu --slow-below 60 --commit " + COMMIT, folder)
                .assertOneLine(2, "from 0 to 1");
        Ran.command("check-fleet --profile cpu --commit " + COMMIT, folder).assertOneLine(1, "holds no report");
    }

    private static void edit(Path file, String field, String value) throws IOException {
        Files.writeString(
                file, ((ObjectNode) Json.read(file, 1)).put(field, value).toString());
    }

    private String profile(String name, String suite) throws IOException {
        return "--profile=" + Files.writeString(folder.resolve(name), """
                {"version": 1, "name": "%s", "slowMachine": true, "startupSeconds": 180, "suites": [{"name": "tcp", "path": "tcp", %s}]}
                """.formatted(name, suite));
    }
}
