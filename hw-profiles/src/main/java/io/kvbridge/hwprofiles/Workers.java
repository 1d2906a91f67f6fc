package io.kvbridge.hwprofiles;

import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.hwprofiles.process.Deadline;
import io.kvbridge.hwprofiles.process.Family;
import io.kvbridge.hwprofiles.process.ProcessTable;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.worker.Assignment;
import io.kvbridge.hwprofiles.worker.Job;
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

/** Starts one run's workers, and removes every process and file that comes of them. */
final class Workers implements AutoCloseable {
    private final Plan plan;
    private final Class<?> main;
    private final Duration exitTime;
    private final BooleanSupplier cancelled;
    private final Path scratch = Files.createTempDirectory("kvq");
    private final List<Supervised> started = new ArrayList<>();
    private final Set<String> faults = new LinkedHashSet<>();
    private final Family family;

    Workers(Plan plan, Class<?> main, ProcessTable table, Duration exitTime, BooleanSupplier cancelled)
            throws IOException {
        this.plan = plan;
        this.main = main;
        this.exitTime = exitTime;
        this.cancelled = cancelled;
        family = new Family(table);
    }

    /** Starts a worker for these cases of a suite, or a probe if the suite's name is empty. */
    Supervised start(String suite, List<String> cases, String peer, Deadline readyBy) throws IOException {
        String name = String.format(Locale.ROOT, "%02d-%s", started.size() + 1, suite.isEmpty() ? "probe" : suite);
        Path folder = Files.createDirectory(scratch.resolve(Integer.toString(started.size())));
        Assignment assignment = new Assignment(folder);
        assignment.give(new Job(
                plan.profile(),
                suite,
                cases,
                readyBy.epochMillis(),
                peer,
                plan.rehearsal(),
                plan.command().getName()));
        ProcessBuilder command = JvmCommand.of(main)
                .flags(List.of("-XX:+UseSerialGC", "-Djava.io.tmpdir=" + folder))
                // A crashing driver's dump belongs in the log, not in a file in the operator's folder.
                .flags(List.of("-XX:+ErrorFileToStderr"))
                .flags(plan.profile().slowMachine() ? List.of("-XX:TieredStopAtLevel=1") : List.of())
                .arguments(List.of(folder.toString()))
                .builder();
        Supervised worker = new Supervised(
                command, assignment, family, plan.out().resolve("logs").resolve(name + ".log"), cancelled);
        started.add(worker);
        return worker;
    }

    Family family() {
        return family;
    }

    /** Ends a worker that has done its job. Whatever it leaves behind is a fault. */
    void finish(Supervised worker) {
        worker.finish(Deadline.in(exitTime)).ifPresent(faults::add);
        family.awaitExit(Deadline.in(exitTime)).ifPresent(left -> faults.add("a worker left processes: " + left));
        sweep();
    }

    void kill(Supervised worker) {
        worker.kill();
        sweep();
    }

    private void sweep() {
        family.kill();
        family.awaitExit(Deadline.in(exitTime)).ifPresent(left -> faults.add("after SIGKILL, " + left));
    }

    /** What went wrong with the ending of processes so far. */
    Optional<String> faults() {
        return faults.isEmpty() ? Optional.empty() : Optional.of(String.join("; ", faults));
    }

    List<Report.Command> commands() {
        return started.stream().map(Supervised::account).toList();
    }

    @Override
    public void close() throws IOException {
        family.kill();
        try (Stream<Path> files = Files.walk(scratch)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(file);
            }
        }
    }
}
