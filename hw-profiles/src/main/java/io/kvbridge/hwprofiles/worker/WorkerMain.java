package io.kvbridge.hwprofiles.worker;

import io.kvbridge.hwprofiles.process.Deadline;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import io.kvbridge.hwprofiles.report.Machine;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A worker process. It does one job and reports what it saw; the judging is the supervisor's. */
public final class WorkerMain {
    private WorkerMain() {}

    /** Takes the folder of its {@link WorkerMailbox}. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        WorkerMailbox mailbox = new WorkerMailbox(Path.of(arguments[0]));
        Job job = mailbox.job();
        try {
            if (job.suite().isEmpty()) {
                mailbox.tell(beforeDeadline(job, () -> probe(job)));
            } else {
                runCases(job, mailbox);
            }
        } catch (ExecutionException | TimeoutException e) {
            e.printStackTrace(System.err);
            Throwable cause = e.getCause();
            mailbox.tell(new Event.Refused(
                    cause == null
                            ? "its worker was not ready within " + job.profile().startupSeconds() + " s"
                            : describe(cause)));
            Runtime.getRuntime().halt(1);
        }
        System.exit(0);
    }

    private static Event probe(Job job) throws IOException {
        Machine machine = Probe.of(job.profile());
        if (job.peer().isEmpty()) {
            return new Event.Probed(machine, Machine.UNKNOWN, List.of());
        }
        PeerNode.Description peer = PeerNode.describe(job);
        return new Event.Probed(machine, peer.machine(), peer.artifacts());
    }

    private static void runCases(Job job, WorkerMailbox mailbox)
            throws ExecutionException, TimeoutException, InterruptedException {
        Map<String, CaseRunner> runners = Cases.runners(job, mailbox::tell);
        Set<CaseRunner> kinds = new LinkedHashSet<>(runners.values());
        mailbox.tell(beforeDeadline(job, () -> {
            for (CaseRunner runner : kinds) {
                runner.start();
            }
            return new Event.Ready();
        }));
        for (String name : job.cases()) {
            CaseRunner runner = Objects.requireNonNull(runners.remove(name));
            mailbox.tell(run(runner, name));
            // Its processes end with its last case, so that none competes with a measurement.
            if (!runners.containsValue(runner)) {
                runner.close();
            }
        }
    }

    private static Event run(CaseRunner runner, String name) throws InterruptedException {
        System.out.println("== " + name);
        Event.Finished end;
        try {
            end = runner.run(name);
        } catch (IOException | RuntimeException | AssertionError e) {
            e.printStackTrace(System.err);
            end = new Event.Finished(name, Ending.CHECK_FAILED, describe(e), Evidence.NONE);
        }
        System.out.println((end.ending() + " " + end.evidence().paths() + " " + end.detail()).strip());
        return end;
    }

    private static Event beforeDeadline(Job job, Callable<Event> startUp)
            throws ExecutionException, TimeoutException, InterruptedException {
        FutureTask<Event> task = new FutureTask<>(startUp);
        Thread.ofPlatform().name("start-up").daemon().start(task);
        return task.get(Deadline.atEpochMillis(job.readyByEpochMillis()).left().toNanos(), TimeUnit.NANOSECONDS);
    }

    private static String describe(Throwable failure) {
        boolean worded = failure instanceof IOException || failure instanceof AssertionError;
        return worded && failure.getMessage() != null ? failure.getMessage() : failure.toString();
    }
}
