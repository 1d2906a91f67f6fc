package io.kvbridge.hwprofiles;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.process.ProcessId;
import io.kvbridge.hwprofiles.process.ProcessTable;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.CaseResult;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The supervisor, against real worker processes that follow a script. */
@Timeout(280)
class QualificationTest {
    private static final ProcessTable SYSTEM = ProcessTable.ofThisSystem();

    @TempDir
    Path out;

    private ProcessTable table = SYSTEM;
    private Consumer<CaseResult> progress = _ -> {};
    private Duration exitTime = Duration.ofSeconds(60);
    private boolean rehearsal;
    private List<String> only = List.of();
    private Qualification running;

    @Test
    void aCleanRunPassesAndLeavesOnlyItsReports() throws IOException {
        Files.writeString(out.resolve("notes.txt"), "the operator's");
        List<Status> onDisk = new ArrayList<>();
        progress = _ -> onDisk.add(Report.read(out.resolve("report.json")).verdict());

        Report report = run(profile("", Samples.TWO_H200, Samples.suite("a", "b")));

        assertEquals(Status.PASS, report.verdict(), report.reason());
        assertEquals(4, report.count(Status.PASS));
        assertEquals(List.of(Status.FAIL, Status.FAIL, Status.FAIL, Status.FAIL), onDisk);
        assertFalse(Files.exists(Path.of(logged(report, "scratch")).getParent()));
        try (Stream<Path> files = Files.list(out)) {
            assertEquals(
                    Set.of("notes.txt", "logs", "report.json", "report.html", "junit.xml"),
                    files.map(file -> file.getFileName().toString()).collect(Collectors.toSet()));
        }
    }

    @Test
    void aDoubleThatClaimsTheRightModelRunsNothing() throws IOException {
        Report report = run(profile("doubles", Samples.TWO_H200, Samples.suite("a")));

        assertEquals(Status.NOT_RUN_HARDWARE, report.verdict());
        assertEquals(3, report.count(Status.NOT_RUN_HARDWARE));
        assertEquals(1, report.commands().size());
    }

    @Test
    void aRehearsalRunsEveryCaseAndPassesNone() throws IOException {
        rehearsal = true;
        Report report = run(profile("doubles", Samples.TWO_H200, Samples.suite("a")));

        assertEquals(Status.NOT_RUN_HARDWARE, report.verdict());
        assertEquals(3, report.count(Status.NOT_RUN_HARDWARE));
        assertEquals(List.of("tcp"), result(report, "s/a").evidence().paths());
        assertTrue(report.cases().stream().allMatch(result -> result.evidence().simulated()));
    }

    @Test
    void aHungWorkerTimesOutAndIsKilledWithItsChildButNoStranger() throws IOException {
        Process stranger = new ProcessBuilder("sleep", "600").start();
        try {
            Report report = run(timed("", 120, 6, Samples.suite("hangs", "after")));

            assertEquals(Status.FAIL, report.verdict());
            assertTrue(result(report, "s/hangs").detail().startsWith("timed out"));
            assertEquals(Status.PASS, result(report, "s/after").status());
            assertEquals(Optional.empty(), SYSTEM.at(Long.parseLong(logged(report, "child"))));
            assertTrue(stranger.isAlive());
        } finally {
            stranger.destroyForcibly();
        }
    }

    @Test
    void aCaseThatCrashesIsPassedOverOrIsLeftOutFails() throws IOException {
        only = List.of("crashes", "passed", "after");
        Report report =
                run(profile("", Profile.Gpus.NONE, Samples.suite("other", "crashes", "is-passed-over", "after")));

        assertEquals(
                List.of("s/other", "s/crashes", "s/is-passed-over"),
                report.cases().stream()
                        .filter(r -> r.status() == Status.FAIL)
                        .map(CaseResult::name)
                        .toList());
        assertTrue(result(report, "s/crashes").detail().contains("exited with 9"));
    }

    @Test
    void aWorkerThatIsNotReadyByTheDeadlineFailsTheRun() throws IOException {
        Report report = run(timed("probe-hangs", 1, 120, Samples.suite("a")));

        assertEquals(Status.FAIL, report.verdict());
        assertTrue(report.reason().contains("not ready within 1 s"), report.reason());
        assertEquals("killed", report.commands().getFirst().ending());
    }

    @Test
    void aWorkerGetsTheSupervisorsDeadlineAndItsRefusalFailsTheSuite() throws IOException {
        long before = System.currentTimeMillis();
        Report report = run(profile("refuses", Profile.Gpus.NONE, Samples.suite("a", "b")));

        long readyBy = Long.parseLong(logged(report, "ready by"));
        assertTrue(readyBy >= before + 119_000 && readyBy <= System.currentTimeMillis() + 120_000);
        assertEquals("not run: a rank was not ready", result(report, "s/b").detail());
        assertEquals(Status.FAIL, report.verdict());
    }

    @Test
    void aCancelledRunStillWritesItsReport() throws IOException {
        progress = _ -> running.cancel();
        Report report = run(profile("", Profile.Gpus.NONE, Samples.suite("a", "hangs", "never")));

        assertEquals(Status.FAIL, report.verdict());
        assertEquals("the run was cancelled", report.reason());
        assertEquals(Status.PASS, result(report, "s/a").status());
        assertEquals("not run: cancelled", result(report, "s/never").detail());
    }

    @Test
    void aProcessThatIsLeftBehindIsKilledAndFailsTheRun() throws IOException {
        exitTime = Duration.ofSeconds(5);
        Report report = run(profile("", Profile.Gpus.NONE, Samples.suite("leaves-a-child")));

        assertEquals(Status.FAIL, result(report, Profile.PROCESSES_ENDED).status());
        assertEquals(Optional.empty(), SYSTEM.at(Long.parseLong(logged(report, "child"))));
    }

    @Test
    void gpuMemoryThatStaysTakenFailsTheRun() throws IOException {
        Report report = run(profile("leaks", Samples.TWO_H200, Samples.suite("a")));

        assertEquals(Status.FAIL, report.verdict());
        assertEquals(
                "cuda:1 has 1000 MiB less free than before the run",
                result(report, Profile.GPU_MEMORY_RELEASED).detail());
    }

    @ParameterizedTest
    @CsvSource({
        "alive, FAIL, -3 is still alive",
        "hidden, FAIL, -3 cannot be observed",
        "three, FAIL, named 3 of 4 ranks",
        "reused, PASS, ''"
    })
    void containmentHoldsOnlyIfTheSupervisorSeesEveryRankExit(String fate, Status status, String detail)
            throws IOException {
        exitTime = Duration.ofSeconds(2);
        table = new ProcessTable() {
            @Override
            public Optional<ProcessId> at(long pid) throws IOException {
                if (pid == -3 && fate.equals("hidden")) {
                    throw new IOException("denied");
                }
                if (pid == -3 && !fate.equals("three")) {
                    return Optional.of(new ProcessId(pid, fate.equals("alive") ? 7 : 8));
                }
                return pid < 0 ? Optional.empty() : SYSTEM.at(pid);
            }

            @Override
            public void kill(ProcessId process) {
                if (process.pid() > 0) {
                    SYSTEM.kill(process);
                }
            }
        };
        List<String> two = List.of("host", "host");
        Suite ranks = new Suite(
                "s", "tcp", List.of("tcp"), two, two, Map.of(), "", List.of("ranks.containment"), List.of(), List.of());

        CaseResult result = result(run(profile(fate, Profile.Gpus.NONE, ranks)), "s/ranks.containment");

        assertEquals(status, result.status());
        assertTrue(result.detail().contains(detail), result.detail());
    }

    private Report run(Profile profile) throws IOException {
        RunRequest plan = new RunRequest(
                profile, out, "node-1", "", rehearsal, only, Samples.COMMIT, false, ScriptedWorker.class);
        running = new Qualification(plan, progress, ScriptedWorker.class, table, exitTime);
        Report report = running.run();
        assertEquals(report, Report.read(out.resolve("report.json")));
        return report;
    }

    private static Profile profile(String script, Profile.Gpus gpus, Suite suite) {
        return new Profile("sample", script, gpus, Profile.Nics.NONE, 120, 120, 600, true, List.of(suite), List.of());
    }

    private static Profile timed(String script, int startup, int each, Suite suite) {
        return new Profile(
                "sample",
                script,
                Profile.Gpus.NONE,
                Profile.Nics.NONE,
                startup,
                each,
                600,
                true,
                List.of(suite),
                List.of());
    }

    private static CaseResult result(Report report, String name) {
        return report.cases().stream()
                .filter(result -> result.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    private static String logged(Report report, String key) {
        Matcher line = Pattern.compile("(?m)^" + key + " (.*)$")
                .matcher(report.commands().get(1).output());
        assertTrue(line.find(), key);
        return line.group(1);
    }
}
