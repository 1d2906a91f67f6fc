package io.kvbridge.hwprofiles;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.hwprofiles.process.Deadline;
import io.kvbridge.hwprofiles.process.StartedProcesses;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.worker.Event;
import io.kvbridge.hwprofiles.worker.WorkerMailbox;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** One worker process, as its supervisor sees it. */
final class WorkerProcess {
    // Scan seldom, because listing processes takes CPU time from a speed case.
    private static final Duration SCAN_INTERVAL = Duration.ofSeconds(2);
    private static final int KEPT_LOG_BYTES = 64 << 10;

    /** The worker will send no more events. The message completes "the case failed because". */
    static final class Lost extends Exception {
        private static final long serialVersionUID = 1;

        Lost(String why) {
            super(why);
        }

        String why() {
            return String.valueOf(getMessage());
        }
    }

    private final ChildJvm child;
    private final List<String> words;
    private final WorkerMailbox mailbox;
    private final StartedProcesses processes;
    private final Path log;
    private final BooleanSupplier cancelled;
    private Deadline nextScan = Deadline.in(Duration.ZERO);
    private String ending = "still running";

    WorkerProcess(
            ProcessBuilder command,
            WorkerMailbox mailbox,
            StartedProcesses processes,
            Path log,
            BooleanSupplier cancelled)
            throws IOException {
        this.mailbox = mailbox;
        this.processes = processes;
        this.log = log;
        this.cancelled = cancelled;
        words = List.copyOf(command.command());
        child = ChildJvm.start(command.redirectErrorStream(true).redirectOutput(log.toFile()));
    }

    /** Waits for the next event, and gives {@code late} as the cause if the deadline comes first. */
    Event next(Deadline deadline, String late) throws Lost, IOException {
        while (true) {
            boolean alive = child.process().isAlive();
            Optional<Event> event = mailbox.poll();
            if (nextScan.passed() || event.isPresent()) {
                processes.track(child.process().toHandle());
                nextScan = Deadline.in(SCAN_INTERVAL);
            }
            // Ctrl-C reaches the worker's own children too, so its later results mean nothing.
            if (cancelled.getAsBoolean()) {
                throw new Lost("cancelled");
            }
            if (event.isPresent()) {
                if (event.get() instanceof Event.Refused(String why)) {
                    throw new Lost(why);
                }
                return event.get();
            }
            if (!alive) {
                throw new Lost("its worker exited with " + child.process().exitValue() + "; see " + logName());
            }
            if (!deadline.pause()) {
                throw new Lost(late);
            }
        }
    }

    /** Lets a worker that has done its job exit, and says what was wrong if it did not do so cleanly. */
    Optional<String> finish(Deadline deadline) {
        processes.track(child.process().toHandle());
        while (child.process().isAlive()) {
            if (cancelled.getAsBoolean() || !deadline.pause()) {
                kill();
                return Optional.of("the worker of " + logName() + " did not exit");
            }
        }
        int code = child.process().exitValue();
        ending = "exit " + code;
        return code == 0 ? Optional.empty() : Optional.of("the worker of " + logName() + " exited with " + code);
    }

    /** Does not wait for the exit. A process that is stuck in a driver may outlast SIGKILL, and the report must still be written. */
    void kill() {
        processes.track(child.process().toHandle());
        ending =
                child.process().isAlive() ? "killed" : "exit " + child.process().exitValue();
        child.process().destroyForcibly();
    }

    Report.Command toReport() {
        try (InputStream in = Files.newInputStream(log)) {
            long cut = Math.max(0, Files.size(log) - KEPT_LOG_BYTES);
            in.skipNBytes(cut);
            String end = new String(in.readNBytes(KEPT_LOG_BYTES), StandardCharsets.UTF_8);
            return new Report.Command(
                    words, ending, logName(), (cut > 0 ? "[" + cut + " bytes left out]\n" : "") + end);
        } catch (IOException e) {
            return new Report.Command(words, ending, logName(), "[the log cannot be read: " + e + "]");
        }
    }

    private String logName() {
        return "logs/" + log.getFileName();
    }
}
