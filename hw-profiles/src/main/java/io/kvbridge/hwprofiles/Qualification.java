package io.kvbridge.hwprofiles;

import io.kvbridge.hwprofiles.process.Deadline;
import io.kvbridge.hwprofiles.process.Exits;
import io.kvbridge.hwprofiles.process.ProcessId;
import io.kvbridge.hwprofiles.process.ProcessTable;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Artifact;
import io.kvbridge.hwprofiles.report.CaseResult;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import io.kvbridge.hwprofiles.report.Hardware;
import io.kvbridge.hwprofiles.report.Judge;
import io.kvbridge.hwprofiles.report.Machine;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.ReportFolder;
import io.kvbridge.hwprofiles.report.Status;
import io.kvbridge.hwprofiles.report.Verdict;
import io.kvbridge.hwprofiles.worker.Cases;
import io.kvbridge.hwprofiles.worker.Event;
import io.kvbridge.hwprofiles.worker.WorkerMain;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The supervisor of one run: probe, suites, cleanup checks, report. Workers load the drivers and move the
 * bytes, so the report is still written when one hangs or crashes.
 */
public final class Qualification {
    private static final Duration EXIT_TIME = Duration.ofSeconds(15);
    private static final int MEMORY_PROBES = 3;
    private static final List<String> NEVER_PROVEN = List.of(
            "Anything about another machine, driver, commit or artifact, or about a path or case not listed here.",
            "That no fault is possible: each case is a sample, and the run is not a soak test.",
            "Speed under an engine's load: the floors catch a slow path, and are not a service level.",
            "Who wrote this report: it is not signed, so take it only from a run that you trust.");

    private final RunRequest request;
    private final Profile profile;
    private final Consumer<CaseResult> progress;
    private final Class<?> workerMain;
    private final ProcessTable table;
    private final Duration exitTime;
    private final Judge judge;
    private final Instant startedAt = Instant.now();
    private final Deadline runDeadline;
    private final List<Artifact> artifacts = Artifact.running();
    private Machine machine = Machine.UNKNOWN;
    private Machine peer = Machine.UNKNOWN;
    private Status statusIfNotRun = Status.FAIL;
    private String detailIfNotRun = "not run: the run ended before it";
    private volatile boolean cancelled;

    public Qualification(RunRequest request, Consumer<CaseResult> progress) {
        this(
                request,
                progress,
                WorkerMain.class,
                ProcessTable.ofThisSystem(),
                EXIT_TIME.multipliedBy(request.profile().slowMachine() ? 4 : 1));
    }

    Qualification(
            RunRequest request,
            Consumer<CaseResult> progress,
            Class<?> workerMain,
            ProcessTable table,
            Duration exitTime) {
        this.request = request;
        this.progress = progress;
        this.workerMain = workerMain;
        this.table = table;
        this.exitTime = exitTime;
        profile = request.profile();
        judge = new Judge(request.rehearsal());
        runDeadline = Deadline.in(Duration.ofSeconds(profile.runSeconds()));
    }

    /** Makes {@link #run} end its workers, write its report and return. Any thread may call it. */
    public void cancel() {
        cancelled = true;
    }

    /** Runs the profile once. */
    public Report run() throws IOException {
        ReportFolder folder = new ReportFolder(request.out());
        try (Workers workers = new Workers(request, workerMain, table, exitTime, () -> cancelled)) {
            // Only the final report has the cleanup checks. So a report left behind by SIGKILL says FAIL.
            folder.write(report(workers));
            try {
                if (!profile.hasCases()) {
                    detailIfNotRun = "not run: the profile has no cases";
                } else if (probeAndCheckHardware(workers)) {
                    for (Suite suite : profile.suites()) {
                        run(suite, workers, folder);
                    }
                    checkCleanup(workers);
                }
            } catch (IOException | RuntimeException e) {
                detailIfNotRun = "not run: the supervisor failed: " + e;
            }
            Report report = report(workers);
            folder.write(report);
            return report;
        }
    }

    /** Probes the machine, and says whether the suites can run on it. */
    private boolean probeAndCheckHardware(Workers workers) throws IOException {
        Event.Probed probed;
        try {
            probed = probe(workers, request.peer());
        } catch (WorkerProcess.Lost e) {
            detailIfNotRun = "not run: the probe of the machine failed: " + e.why();
            return false;
        }
        machine = probed.machine();
        peer = probed.peer();
        Optional<String> missing =
                Hardware.missing(profile, machine, request.rehearsal()).or(this::missingOnPeer);
        if (missing.isPresent()) {
            statusIfNotRun = Status.NOT_RUN_HARDWARE;
            detailIfNotRun = "the profile " + profile.name() + " cannot run here: " + missing.get();
            return false;
        }
        if (profile.needsPeer() && !probed.peerArtifacts().equals(artifacts)) {
            detailIfNotRun = "not run: the peer node runs other artifacts than this one; give both the same bundle";
            return false;
        }
        return true;
    }

    private Optional<String> missingOnPeer() {
        if (!profile.needsPeer()) {
            return Optional.empty();
        }
        return request.peer().isEmpty()
                ? Optional.of("it needs a second node: start 'kvbridge qualify-peer' there, and name it with --peer")
                : Hardware.missingOnPeer(profile, machine, peer, request.rehearsal());
    }

    private Event.Probed probe(Workers workers, String peerAddress) throws IOException, WorkerProcess.Lost {
        Deadline readyBy = Deadline.in(Duration.ofSeconds(profile.startupSeconds()));
        WorkerProcess worker = workers.start("", List.of(), peerAddress, readyBy);
        try {
            Event.Probed probed = expect(Event.Probed.class, worker.next(readyBy, lateStart()));
            workers.finish(worker);
            return probed;
        } catch (WorkerProcess.Lost | IOException | RuntimeException e) {
            workers.kill(worker);
            throw e;
        }
    }

    /** If a worker hangs or crashes, its current case fails, and a new worker runs the remaining ones. */
    private void run(Suite suite, Workers workers, ReportFolder folder) throws IOException {
        Queue<String> left = new ArrayDeque<>();
        for (String name : suite.work()) {
            if (request.selects(suite.fullName(name))) {
                left.add(name);
            } else {
                judge.judge(suite, name, Ending.UNFINISHED, "not run: --only left it out", 0, Evidence.NONE);
            }
        }
        while (!left.isEmpty() && !cancelled && !runDeadline.passed()) {
            Deadline readyBy =
                    Deadline.in(Duration.ofSeconds(profile.startupSeconds())).orSooner(runDeadline);
            WorkerProcess worker = workers.start(suite.name(), List.copyOf(left), request.peer(), readyBy);
            boolean healthy = false;
            try {
                expect(Event.Ready.class, worker.next(readyBy, lateStart()));
                do {
                    healthy = runCase(suite, left.remove(), worker, workers);
                    folder.write(report(workers));
                } while (healthy && !left.isEmpty());
            } catch (WorkerProcess.Lost e) {
                failRemaining(suite, left, "not run: " + e.why());
            } finally {
                if (healthy && left.isEmpty()) {
                    workers.finish(worker);
                } else {
                    workers.kill(worker);
                }
            }
        }
        failRemaining(suite, left, "not run: " + (cancelled ? "cancelled" : outOfTime()));
    }

    /** Says whether the worker can go on. */
    private boolean runCase(Suite suite, String name, WorkerProcess worker, Workers workers) throws IOException {
        long start = System.nanoTime();
        Deadline own = Deadline.in(Duration.ofSeconds(profile.caseSeconds()));
        Deadline deadline = own.orSooner(runDeadline);
        String late = "timed out: "
                + (deadline.equals(own) ? "a case may take " + profile.caseSeconds() + " s" : outOfTime());
        Event.Finished end;
        try {
            List<ProcessId> ranks = List.of();
            Event event = worker.next(deadline, late);
            if (event instanceof Event.Ranks(List<ProcessId> started)) {
                ranks = started;
                workers.processes().track(ranks);
                event = worker.next(deadline, late);
            }
            end = expect(Event.Finished.class, event);
            if (!end.name().equals(name)) {
                throw new WorkerProcess.Lost("its worker ran " + end.name() + " in its place");
            }
            if (end.ending() == Ending.CHECKS_PASSED && Cases.endsInExits(name)) {
                requireExits(suite, ranks);
            }
        } catch (WorkerProcess.Lost e) {
            end = new Event.Finished(name, Ending.UNFINISHED, e.why(), Evidence.NONE);
        }
        double seconds = Duration.ofNanos(System.nanoTime() - start).toMillis() / 1e3;
        progress.accept(judge.judge(suite, name, end.ending(), end.detail(), seconds, end.evidence()));
        return end.ending() != Ending.UNFINISHED;
    }

    private void requireExits(Suite suite, List<ProcessId> ranks) throws WorkerProcess.Lost {
        if (Set.copyOf(ranks).size() != suite.places().count()) {
            throw new WorkerProcess.Lost("its worker named " + Set.copyOf(ranks).size() + " of "
                    + suite.places().count() + " ranks");
        }
        Optional<String> left = Exits.await(table, ranks, Deadline.in(exitTime));
        if (left.isPresent()) {
            throw new WorkerProcess.Lost("not every rank was seen to exit: " + left.get());
        }
    }

    private void failRemaining(Suite suite, Queue<String> left, String why) {
        while (!left.isEmpty()) {
            judge.judge(suite, left.remove(), Ending.UNFINISHED, why, 0, Evidence.NONE);
        }
    }

    private void checkCleanup(Workers workers) throws IOException {
        if (profile.gpus().count() > 0) {
            progress.accept(judge.check(Profile.GPU_MEMORY_RELEASED, unreleasedMemory(workers)));
        }
        progress.accept(judge.check(Profile.PROCESSES_ENDED, workers.faults()));
    }

    private Optional<String> unreleasedMemory(Workers workers) throws IOException {
        if (cancelled) {
            return Optional.of("not run: cancelled");
        }
        try {
            // A driver frees a dead process's memory a moment after the process has gone.
            for (int look = 1; ; look++) {
                Optional<String> held =
                        Hardware.unreleased(machine, probe(workers, "").machine());
                if (held.isEmpty() || look == MEMORY_PROBES) {
                    return held;
                }
            }
        } catch (WorkerProcess.Lost e) {
            return Optional.of("the GPUs cannot be probed after the run: " + e.why());
        }
    }

    private Report report(Workers workers) {
        List<CaseResult> cases = judge.cases(profile.caseNames(), statusIfNotRun, detailIfNotRun);
        Verdict verdict = Verdict.of(profile, cases, judge.knownGaps());
        return new Report(
                Report.VERSION,
                verdict.status(),
                cancelled && verdict.status() == Status.FAIL ? "the run was cancelled" : verdict.reason(),
                profile.name(),
                request.host(),
                request.commit(),
                request.dirty(),
                request.rehearsal(),
                startedAt.truncatedTo(ChronoUnit.SECONDS).toString(),
                Duration.between(startedAt, Instant.now()).toMillis() / 1e3,
                artifacts,
                cases,
                judge.knownGaps(),
                machine,
                peer,
                Stream.concat(profile.notProven().stream(), NEVER_PROVEN.stream())
                        .toList(),
                workers.commands(),
                profile);
    }

    private String lateStart() {
        return "its worker was not ready within " + profile.startupSeconds() + " s";
    }

    private String outOfTime() {
        return "the run's " + profile.runSeconds() + " s are used up";
    }

    private static <E extends Event> E expect(Class<E> type, Event event) throws WorkerProcess.Lost {
        if (!type.isInstance(event)) {
            throw new WorkerProcess.Lost(
                    "its worker sent the unexpected event " + event.getClass().getSimpleName());
        }
        return type.cast(event);
    }
}
