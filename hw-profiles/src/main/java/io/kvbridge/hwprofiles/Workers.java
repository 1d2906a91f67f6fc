package io.kvbridge.hwprofiles;

import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.hwprofiles.process.Deadline;
import io.kvbridge.hwprofiles.process.ProcessTable;
import io.kvbridge.hwprofiles.process.StartedProcesses;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.worker.Job;
import io.kvbridge.hwprofiles.worker.WorkerMailbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Starts one run's workers, and removes every process and scratch file that they leave. */
final class Workers implements AutoCloseable {
    private final RunRequest request;
    private final Class<?> main;
    private final Duration exitTime;
    private final BooleanSupplier cancelled;
    private final Path scratch = Files.createTempDirectory("kvq");
    private final List<WorkerProcess> started = new ArrayList<>();
    private final Set<String> faults = new LinkedHashSet<>();
    private final StartedProcesses processes;

    Workers(RunRequest request, Class<?> main, ProcessTable table, Duration exitTime, BooleanSupplier cancelled)
            throws IOException {
        this.request = request;
        this.main = main;
        this.exitTime = exitTime;
        this.cancelled = cancelled;
        processes = new StartedProcesses(table);
    }

    /** Starts a worker for these cases of a suite, or a probe if the suite's name is empty. */
    WorkerProcess start(String suite, List<String> cases, String peer, Deadline readyBy) throws IOException {
        String name = String.format(Locale.ROOT, "%02d-%s", started.size() + 1, suite.isEmpty() ? "probe" : suite);
        Path folder = Files.createDirectory(scratch.resolve(Integer.toString(started.size())));
        WorkerMailbox mailbox = new WorkerMailbox(folder);
        mailbox.give(new Job(
                request.profile(),
                suite,
                cases,
                readyBy.epochMillis(),
                peer,
                request.rehearsal(),
                request.command().getName()));
        ProcessBuilder command = JvmCommand.of(main)
                .flags(List.of("-XX:+UseSerialGC", "-Djava.io.tmpdir=" + folder))
                // A crashing driver's dump belongs in the log, not in a file in the operator's folder.
                .flags(List.of("-XX:+ErrorFileToStderr"))
                .flags(request.profile().slowMachine() ? List.of("-XX:TieredStopAtLevel=1") : List.of())
                .arguments(List.of(folder.toString()))
                .builder();
        WorkerProcess worker = new WorkerProcess(
                command, mailbox, processes, request.out().resolve("logs").resolve(name + ".log"), cancelled);
        started.add(worker);
        return worker;
    }

    StartedProcesses processes() {
        return processes;
    }

    /** Ends a worker that has done its job. Whatever it leaves behind is a fault. */
    void finish(WorkerProcess worker) {
        worker.finish(Deadline.in(exitTime)).ifPresent(faults::add);
        processes.awaitExit(Deadline.in(exitTime)).ifPresent(left -> faults.add("a worker left processes: " + left));
        killLeftovers();
    }

    void kill(WorkerProcess worker) {
        worker.kill();
        killLeftovers();
    }

    private void killLeftovers() {
        processes.kill();
        processes.awaitExit(Deadline.in(exitTime)).ifPresent(left -> faults.add("after SIGKILL, " + left));
    }

    /** Describes the processes that have not exited cleanly so far. */
    Optional<String> faults() {
        return faults.isEmpty() ? Optional.empty() : Optional.of(String.join("; ", faults));
    }

    List<Report.Command> commands() {
        return started.stream().map(WorkerProcess::toReport).toList();
    }

    @Override
    public void close() throws IOException {
        processes.kill();
        try (Stream<Path> files = Files.walk(scratch)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(file);
            }
        }
    }
}
