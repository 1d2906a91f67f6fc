package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class MainTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "''                                          | name a command",
                "bnch                                        | did you mean bench",
                "bench --block-bytes 32XB                    | '32XB'",
                "bench --blocks 0                            | --blocks",
                "bench --blocks 2 --block-bytes 1GiB         | raise --pool-bytes",
                "bench --in-flight 17                        | room for 16 batches",
                "bench --seconds NaN                         | --seconds",
                "bench --timeout -1                          | --timeout",
                "bench --transport udp                       | auto, tcp, local, rdma, nixl",
                "bench --peer nonsense                       | nonsense",
                "bench --pool-bytes 900TiB --block-bytes 1GiB| this machine has",
                "bench --option no.such=1                    | no.such",
                "handoff --requests 0                        | --requests",
                "handoff --block-tokens 0                    | --block-tokens",
                "handoff --pool-bytes 1KiB                   | 2097152 bytes",
                "handoff --prefill-tp 3                      | 8 KV heads",
                "handoff --kv-dtype fp3                      | fp3",
                "handoff --model missing.json                | missing.json: no such file",
                "handoff --trace .                           | is a folder",
                "handoff --fault kill --peer 127.0.0.1:1     | cannot go with --peer",
                "plan --gb-per-second 1                      | needs --tflops",
                "plan --tflops 0                             | TFLOPS",
                "serve --listen 127.0.0.1:70000              | 70000",
                "serve --listen 0.0.0.0:0                    | KVBRIDGE_SECRET",
            })
    void badUsageIsOneLineAndExitTwo(String words, String cause) {
        Ran ran = Ran.command(words);
        ran.assertOneLine(2, cause);
        assertEquals("", ran.out());
    }

    @Test
    void doctorFailsOnlyIfWhatIsRequiredIsUnavailable() {
        Ran.command("doctor --json --require TCP,host").json(0);
        Ran.command("doctor --require tcp,nixl --option nixl.library=/no/such/library.so")
                .assertOneLine(3, "nixl: ");
        Ran.command("doctor --require rmda").assertOneLine(2, "'rmda' is not one of tcp");
    }

    @Test
    void withJsonAnErrorIsAnObjectToo() {
        Ran.assertHasReleasedFields(
                "error", Ran.command("bench --blocks x --json").json(2));
    }

    @Test
    void aUsersTextCannotBreakTheLineOrSteerTheTerminal() {
        Ran.command("plan --model", "a\nb\033[2J").assertOneLine(2, "a b [2J");
    }

    @Test
    void anArgumentIsNeverTakenForAFileOfArguments(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("words"), "--version");
        Ran.command("@" + file).assertOneLine(2, "Unmatched");
    }

    @ParameterizedTest
    @ValueSource(strings = {"handoff", "bench", "serve", "plan", "doctor", "qualify", "qualify-peer", "check-report"})
    void everyCommandsHelpHasExamples(String command) {
        Ran ran = Ran.command(command + " --help");
        assertEquals(0, ran.exit());
        assertTrue(ran.out().substring(ran.out().indexOf("Examples:")).contains("kvbridge " + command), ran.out());
    }

    @Test
    void theVersionNamesTheCommit() {
        String out = Ran.command("--version").out().strip();
        assertTrue(out.matches("kvbridge \\d\\S+ \\(commit ([0-9a-f]{40,}|unknown)(, modified)?\\)"), out);
    }

    @Test
    void aPortInUseIsBadInput() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Ran.command("serve --listen 127.0.0.1:" + taken.getLocalPort())
                    .assertOneLine(2, ":" + taken.getLocalPort());
        }
    }

    @Test
    void anAbsentPeerIsAFailure() throws IOException {
        // Bound, so that nobody else has the port, but not listening.
        try (Socket bound = new Socket()) {
            bound.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            Ran.command("handoff --timeout 1 --peer 127.0.0.1:" + bound.getLocalPort())
                    .assertOneLine(1, ":" + bound.getLocalPort());
        }
    }

    @Test
    void aPeerThatNeverAnswersIsGivenUpAtTheTimeout() throws IOException {
        try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Ran.command("bench --timeout 0.2 --peer 127.0.0.1:" + silent.getLocalPort())
                    .assertOneLine(1, "TIMED_OUT");
        }
    }

    @Test
    void doctorListsEveryNameAndWhatItCallsUnusableExitsThree() {
        JsonNode doctor = Ran.command("doctor --json").json(0);
        Ran.assertHasReleasedFields("doctor", doctor);
        assertEquals(
                List.of("tcp", "local", "rdma", "nixl"),
                doctor.get("transports").findValuesAsString("name"));
        assertEquals(
                List.of("host", "cuda", "level-zero"), doctor.get("devices").findValuesAsString("name"));
        assertTrue(doctor.at("/transports/0/available").asBoolean());
        for (String option : List.of("transport", "device")) {
            for (JsonNode finding : doctor.get(option + "s")) {
                Ran.assertHasReleasedFields("finding", finding);
                assertFalse(finding.get("reason").asString().isBlank());
                String name = finding.get("name").asString();
                if (!finding.get("available").asBoolean()) {
                    Ran.command("handoff --" + option, name).assertOneLine(3, name);
                    Ran.command("bench --" + option, name).assertOneLine(3, name);
                }
            }
        }
    }

    @Test
    void aPathThatDoesNotExistIsNotHere() {
        Ran.command("bench --transport local/pigeon").assertOneLine(3, "local/pigeon");
    }
}
