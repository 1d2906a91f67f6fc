package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.cli.peer.SecondProcess;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.hwprofiles.report.HostName;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.Status;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Whole runs of small profiles, with real workers over TCP. */
class QualifyCommandTest {
    private static final String HANDOFF = "\"cases\": [\"read.every-byte-arrives-and-no-other\"]";
    private static final String OTHER_COMMIT = "f".repeat(40);

    @TempDir
    Path folder;

    @Test
    void aPassIsAcceptedOnlyForItsOwnCommitAndArtifacts() throws IOException {
        Path profile = profile("", HANDOFF + ", " + speed(1e-9));

        JsonNode report = Ran.command("qualify --json --profile", profile, "--out", folder)
                .json(0);

        assertEquals("PASS", report.get("verdict").asString());
        assertEquals(Build.commit(), report.get("commit").asString());
        assertEquals("tcp/speed-16x4096", report.at("/cases/1/name").asString());
        assertEquals("PASS", report.at("/cases/1/status").asString());
        assertTrue(report.at("/commands/1/output").asString().contains("$ kvbridge bench"));
        // A build from a source archive knows no commit, so the stored report is given one.
        Path stored = folder.resolve("report.json");
        String commit = "a".repeat(40);
        Files.writeString(
                stored,
                Files.readString(stored).replace("\"commit\" : \"" + Build.commit(), "\"commit\" : \"" + commit));
        Ran.assertHasReleasedFields(
                "check-report", check(profile, commit, "--json").json(0));
        Ran.assertHasReleasedFields(
                "qualify --list",
                Ran.command("qualify --list --json --profile", profile).json(0));
        check(profile, OTHER_COMMIT).assertOneLine(1, "not " + OTHER_COMMIT);
        check(profile, commit, "--artifact", profile).assertOneLine(1, "is not one that ran");
        check("cpu", commit).assertOneLine(1, "not cpu");

        String host = report.get("host").asString();
        assertEquals(HostName.ofThisMachine(), host);
        assertTrue(check(profile, commit).out().contains(host));
        assertEquals(
                host,
                check(profile, commit, "--json", "--host", host, "--max-age", "1")
                        .json(0)
                        .get("host")
                        .asString());
        check(profile, commit, "--host", "another").assertOneLine(1, "from the host " + host + ", not another");
        check(profile, commit, "--max-age", "0").assertOneLine(1, "it is stale");
        check(profile, commit, "--max-age", "NaN").assertOneLine(2, "--max-age");
        assertTrue(Files.readString(folder.resolve("report.html"))
                .contains("Host <b>" + host + "</b>, started <b>"
                        + report.get("startedAt").asString()));
    }

    @Test
    void aRunThatStopsOnBadInputLeavesNoEarlierVerdict() throws IOException {
        for (String words : List.of(
                "qualify --profile h1000",
                "qualify --profile cpu --only no-such-case",
                "qualify --profile cpu --bogus",
                "qualify --peer --profile cpu",
                "qualify",
                "qualify-fleet --profile cpu --hosts none",
                "qualify-fleet --pattern star",
                "check-fleet none --profile cpu --commit abc",
                "check-fleet none --max-age soon")) {
            String name = words.startsWith("check")
                    ? "fleet.html"
                    : words.startsWith("qualify-") ? "links.json" : "report.json";
            Path earlier = Files.writeString(folder.resolve(name), "PASS");
            Ran.command(words, "--out", folder).assertOneLine(2, "");
            assertFalse(Files.exists(earlier), words);
        }
        Path kept = Files.writeString(folder.resolve("report.json"), "PASS");
        assertEquals(
                0, Ran.command("qualify --list --profile cpu --out", folder).exit());
        assertTrue(Files.exists(kept));
    }

    @Test
    void aRunWithNoCasesPassesNothing() throws IOException {
        Ran ran = Ran.command("qualify --profile", profile("", "\"cases\": []"), "--out", folder);
        ran.assertOneLine(1, "the profile has no cases");
        assertFalse(
                ran.out().contains("passed")
                        || Files.readString(folder.resolve("report.json")).contains("PASS"),
                ran::toString);
    }

    @Test
    void expertsPassBetweenFourProcessesWithAFrozenRankAndAKilledOne() {
        JsonNode report =
                Ran.command("qualify --json --profile experts --out", folder).json(0);
        assertTrue(report.at("/cases/3/detail").asString().endsWith("were named as incomplete"), report::toString);
    }

    @Test
    void aStoreGivesBackWhatWasPutFromItsMemoryAndAfterAKillFromItsDisk() throws IOException {
        Path profile = profile("", "\"cases\": [\"store.put-and-get\", \"store.disk\"]");
        JsonNode report = Ran.command("qualify --json --profile", profile, "--out", folder)
                .json(0);
        assertTrue(report.at("/cases/1/detail").asString().startsWith("32 entries came back from a file system"));
    }

    @Test
    void absentHardwareExitsWith3AndAReportInWhichNothingPassed() throws IOException {
        Path profile =
                profile("\"gpus\": {\"kind\": \"cuda\", \"count\": 1, \"identity\": {\"name\": \"Z9\"}},", HANDOFF);

        Ran.command("qualify --profile", profile, "--out", folder).assertOneLine(3, "cannot run here");

        Report report = Report.read(folder.resolve("report.json"));
        assertEquals(report.definition().caseNames().size(), report.count(Status.NOT_RUN_HARDWARE));
        check(profile, OTHER_COMMIT).assertOneLine(1, "the verdict is NOT_RUN_HARDWARE");
    }

    @Test
    void aSkippedCaseAndAnotherPathThanTheOneNamedFail() throws IOException {
        String cases = "\"cases\": [\"read.stalled-drain-is-forced\", \"read.empty-views-are-fine\"]";
        Path profile = profile("", "\"outcomePath\": \"tcp+staged\", " + cases);

        JsonNode report = Ran.command("qualify --json --profile", profile, "--out", folder)
                .json(1);

        assertTrue(report.at("/cases/0/detail").asString().startsWith("skipped"));
        assertEquals(
                "it used tcp, not tcp+staged alone",
                report.at("/cases/1/detail").asString());
    }

    @Test
    void aSignalEndsTheWorkersAndLeavesAFailedReport() throws Exception {
        Path profile = profile("", "\"cases\": [\"@every-path\"]");
        try (ChildJvm run = start("qualify", "--profile=" + profile, "--out=" + folder)) {
            BufferedReader progress = run.process().errorReader();
            assertNotNull(progress.readLine());
            List<ProcessHandle> workers = run.process().descendants().toList();
            run.process().toHandle().destroy();

            assertNotEquals(0, run.process().waitFor());
            assertTrue(workers.size() >= 3);
            assertEquals(
                    "the run was cancelled",
                    Report.read(folder.resolve("report.json")).reason());
            assertEquals(
                    Status.PASS,
                    Report.read(folder.resolve("report.json")).cases().stream()
                            .filter(result -> result.name().equals("cleanup/processes-ended"))
                            .findFirst()
                            .orElseThrow()
                            .status());
        }
    }

    @Test
    void aPeerOnThisMachineServesARehearsalButNoRealRun() throws Exception {
        String profile = "--profile=" + profile("", "\"peer\": \"source\", " + HANDOFF + ", " + speed(1));
        try (ChildJvm peer = start("qualify-peer", profile, "--listen=127.0.0.1:0")) {
            String address = "--peer=" + peer.process().inputReader().readLine().replace(SecondProcess.READY, "");

            assertTrue(notRun("qualify", profile, address, "--out=" + folder).contains("this very machine"));
            assertTrue(notRun("qualify", profile, address, "--out=" + folder, "--simulated")
                    .contains("it passed"));
        }
    }

    @Test
    void badArgumentsGiveOneLine() throws IOException {
        Path file = Files.writeString(folder.resolve("file"), "{}");

        Ran.command("qualify --profile h1000").assertOneLine(2, "h100, h200");
        Ran.command("qualify --profile cpu --only no-such-case").assertOneLine(2, "matches no case");
        Ran.command("qualify --profile cpu --peer 127.0.0.1:1").assertOneLine(2, "no use for --peer");
        Ran.command("qualify --profile cpu --out", file).assertOneLine(2, "cannot write");
        Ran.command("qualify-peer --profile cpu --listen 127.0.0.1:0").assertOneLine(2, "no use for a second node");
        check("cpu", "abc1234").assertOneLine(2, "full hash");
        check("cpu", OTHER_COMMIT).assertOneLine(2, "does not exist");
    }

    private String notRun(String... arguments) throws Exception {
        try (ChildJvm run = start(arguments)) {
            String err = run.process().errorReader().readAllAsString();
            assertEquals(3, run.process().waitFor(), err);
            return Report.read(folder.resolve("report.json")).reason();
        }
    }

    private static ChildJvm start(String... arguments) throws IOException {
        return ChildJvm.start(JvmCommand.of(Main.class)
                .flags(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"))
                .environment(Map.of("KVBRIDGE_SECRET", "a secret for this test"))
                .arguments(List.of(arguments))
                .builder()
                .redirectError(ProcessBuilder.Redirect.PIPE));
    }

    private Ran check(Object profile, String commit, Object... more) {
        return Ran.command(
                "check-report --allow-dirty --commit " + commit,
                Stream.concat(Stream.of(folder, "--profile", profile), Stream.of(more))
                        .toArray());
    }

    private static String speed(double floor) {
        return "\"speed\": [{\"blocks\": 16, \"blockBytes\": 4096, \"baseline\": \"socket\", \"floor\": " + floor
                + "}]";
    }

    private Path profile(String needs, String suite) throws IOException {
        return Files.writeString(folder.resolve("small.json"), """
                {"version": 1, "name": "small", "slowMachine": true, %s
                 "suites": [{"name": "tcp", "path": "tcp", %s}]}
                """.formatted(needs, suite));
    }
}
