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
 * The supervisor of one run: probe, suites, cleanup checks, report. It loads no driver and moves no byte itself, so
 * that nothing which hangs or crashes can take the report with it.
 */
public final class Qualification {
    private static final Duration EXIT_TIME = Duration.ofSeconds(15);
    private static final int MEMORY_LOOKS = 3;
    private static final List<String> NEVER_PROVEN = List.of(
            "Anything about another machine, driver, commit or artifact, or about a path or case not listed here.",
            "That no fault is possible: each case is a sample, and the run is not a soak test.",
            "Speed under an engine's load: the floors catch a slow path, and are not a service level.",
            "Who wrote this report: it is not signed, so take it only from a run that you trust.");

    private final Plan plan;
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
    private Status rest = Status.FAIL;
    private String restDetail = "not run: the run ended before it";
    private volatile boolean cancelled;

    public Qualification(Plan plan, Consumer<CaseResult> progress) {
        this(
                plan,
                progress,
                WorkerMain.class,
                ProcessTable.ofThisSystem(),
                EXIT_TIME.multipliedBy(plan.profile().slowMachine() ? 4 : 1));
    }

    Qualification(
            Plan plan, Consumer<CaseResult> progress, Class<?> workerMain, ProcessTable table, Duration exitTime) {
        this.plan = plan;
        this.progress = progress;
        this.workerMain = workerMain;
        this.table = table;
        this.exitTime = exitTime;
        profile = plan.profile();
        judge = new Judge(plan.rehearsal());
        runDeadline = Deadline.in(Duration.ofSeconds(profile.runSeconds()));
    }

    /** Makes {@link #run} end its workers, write its report and return. Any thread may call it. */
    public void cancel() {
        cancelled = true;
    }

    /** Runs the profile once. */
    public Report run() throws IOException {
        ReportFolder folder = new ReportFolder(plan.out());
        try (Workers workers = new Workers(plan, workerMain, table, exitTime, () -> cancelled)) {
            // Until the last one, each report lacks the cleanup checks: one that SIGKILL leaves behind says FAIL.
            folder.write(report(workers));
            try {
                if (admit(workers)) {
                    for (Suite suite : profile.suites()) {
                        run(suite, workers, folder);
                    }
                    checkCleanup(workers);
                }
            } catch (IOException | RuntimeException e) {
                restDetail = "not run: the supervisor failed: " + e;
            }
            Report report = report(workers);
            folder.write(report);
            return report;
        }
    }

    /** Probes the machine, and says whether the suites can run on it. */
    private boolean admit(Workers workers) throws IOException {
        Event.Probed probed;
        try {
            probed = probe(workers, plan.peer());
        } catch (Supervised.Lost e) {
            restDetail = "not run: the probe of the machine failed: " + e.why();
            return false;
        }
        machine = probed.machine();
        peer = probed.peer();
        Optional<String> lacking =
                Hardware.lacking(profile, machine, plan.rehearsal()).or(this::peerLacking);
        if (lacking.isPresent()) {
            rest = Status.NOT_RUN_HARDWARE;
            restDetail = "the profile " + profile.name() + " cannot run here: " + lacking.get();
            return false;
        }
        if (profile.needsPeer() && !probed.peerArtifacts().equals(artifacts)) {
            restDetail = "not run: the peer node runs other artifacts than this one; give both the same bundle";
            return false;
        }
        return true;
    }

    private Optional<String> peerLacking() {
        if (!profile.needsPeer()) {
            return Optional.empty();
        }
        return plan.peer().isEmpty()
                ? Optional.of("it needs a second node: start 'kvbridge qualify-peer' there, and name it with --peer")
                : Hardware.peerLacking(profile, machine, peer, plan.rehearsal());
    }

    private Event.Probed probe(Workers workers, String peerAddress) throws IOException, Supervised.Lost {
        Deadline readyBy = Deadline.in(Duration.ofSeconds(profile.startupSeconds()));
        Supervised worker = workers.start("", List.of(), peerAddress, readyBy);
        try {
            Event.Probed probed = expect(Event.Probed.class, worker.next(readyBy, lateStart()));
            workers.finish(worker);
            return probed;
        } catch (Supervised.Lost | IOException | RuntimeException e) {
            workers.kill(worker);
            throw e;
        }
    }

    /** A worker that is lost costs the case that it was in. A fresh one takes the rest. */
    private void run(Suite suite, Workers workers, ReportFolder folder) throws IOException {
        Queue<String> left = new ArrayDeque<>();
        for (String name : suite.work()) {
            if (plan.selects(suite.fullName(name))) {
                left.add(name);
            } else {
                judge.judge(suite, name, Ending.UNFINISHED, "not run: --only left it out", 0, Evidence.NONE);
            }
        }
        while (!left.isEmpty() && !cancelled && !runDeadline.passed()) {
            Deadline readyBy =
                    Deadline.in(Duration.ofSeconds(profile.startupSeconds())).orSooner(runDeadline);
            Supervised worker = workers.start(suite.name(), List.copyOf(left), plan.peer(), readyBy);
            boolean healthy = false;
            try {
                expect(Event.Ready.class, worker.next(readyBy, lateStart()));
                do {
                    healthy = runCase(suite, left.remove(), worker, workers);
                    folder.write(report(workers));
                } while (healthy && !left.isEmpty());
            } catch (Supervised.Lost e) {
                abandon(suite, left, "not run: " + e.why());
            } finally {
                if (healthy && left.isEmpty()) {
                    workers.finish(worker);
                } else {
                    workers.kill(worker);
                }
            }
        }
        abandon(suite, left, "not run: " + (cancelled ? "cancelled" : outOfTime()));
    }

    /** Says whether the worker can go on. */
    private boolean runCase(Suite suite, String name, Supervised worker, Workers workers) throws IOException {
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
                workers.family().note(ranks);
                event = worker.next(deadline, late);
            }
            end = expect(Event.Finished.class, event);
            if (!end.name().equals(name)) {
                throw new Supervised.Lost("its worker ran " + end.name() + " in its place");
            }
            if (end.ending() == Ending.HELD && Cases.endsInExits(name)) {
                requireExits(suite, ranks);
            }
        } catch (Supervised.Lost e) {
            end = new Event.Finished(name, Ending.UNFINISHED, e.why(), Evidence.NONE);
        }
        double seconds = Duration.ofNanos(System.nanoTime() - start).toMillis() / 1e3;
        progress.accept(judge.judge(suite, name, end.ending(), end.detail(), seconds, end.evidence()));
        return end.ending() != Ending.UNFINISHED;
    }

    private void requireExits(Suite suite, List<ProcessId> ranks) throws Supervised.Lost {
        if (Set.copyOf(ranks).size() != suite.places().count()) {
            throw new Supervised.Lost("its worker named " + Set.copyOf(ranks).size() + " of "
                    + suite.places().count() + " ranks");
        }
        Optional<String> left = Exits.await(table, ranks, Deadline.in(exitTime));
        if (left.isPresent()) {
            throw new Supervised.Lost("not every rank was seen to exit: " + left.get());
        }
    }

    private void abandon(Suite suite, Queue<String> left, String why) {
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
                if (held.isEmpty() || look == MEMORY_LOOKS) {
                    return held;
                }
            }
        } catch (Supervised.Lost e) {
            return Optional.of("the GPUs cannot be probed after the run: " + e.why());
        }
    }

    private Report report(Workers workers) {
        List<CaseResult> cases = judge.cases(profile.caseNames(), rest, restDetail);
        Verdict verdict = Verdict.of(profile, cases, judge.knownGaps());
        return new Report(
                Report.VERSION,
                verdict.status(),
                cancelled && verdict.status() == Status.FAIL ? "the run was cancelled" : verdict.reason(),
                profile.name(),
                plan.commit(),
                plan.dirty(),
                plan.rehearsal(),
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

    private static <E extends Event> E expect(Class<E> type, Event event) throws Supervised.Lost {
        if (!type.isInstance(event)) {
            throw new Supervised.Lost("its worker said " + event.getClass().getSimpleName() + " out of turn");
        }
        return type.cast(event);
    }
}
