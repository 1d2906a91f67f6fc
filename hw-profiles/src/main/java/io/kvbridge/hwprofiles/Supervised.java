package io.kvbridge.hwprofiles;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.hwprofiles.process.Deadline;
import io.kvbridge.hwprofiles.process.Family;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.worker.Assignment;
import io.kvbridge.hwprofiles.worker.Event;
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
final class Supervised {
    // Listing processes costs CPU that a speed case would miss.
    private static final Duration FAMILY_INTERVAL = Duration.ofSeconds(2);
    private static final int KEPT_LOG_BYTES = 64 << 10;

    /** The worker will say no more. The message completes "the case failed because". */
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
    private final Assignment assignment;
    private final Family family;
    private final Path log;
    private final BooleanSupplier cancelled;
    private Deadline nextLook = Deadline.in(Duration.ZERO);
    private String ending = "still running";

    Supervised(ProcessBuilder command, Assignment assignment, Family family, Path log, BooleanSupplier cancelled)
            throws IOException {
        this.assignment = assignment;
        this.family = family;
        this.log = log;
        this.cancelled = cancelled;
        words = List.copyOf(command.command());
        child = ChildJvm.start(command.redirectErrorStream(true).redirectOutput(log.toFile()));
    }

    /** Waits for the next event, and gives {@code late} as the cause if the deadline comes first. */
    Event next(Deadline deadline, String late) throws Lost, IOException {
        while (true) {
            boolean alive = child.process().isAlive();
            Optional<Event> event = assignment.poll();
            if (nextLook.passed() || event.isPresent()) {
                family.note(child.process().toHandle());
                nextLook = Deadline.in(FAMILY_INTERVAL);
            }
            // Ctrl-C reaches the worker's own children too, so what it says after that is not to be trusted.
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
        family.note(child.process().toHandle());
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

    /** It does not wait: a process that is stuck in a driver may outlast SIGKILL, and the report must still be written. */
    void kill() {
        family.note(child.process().toHandle());
        ending =
                child.process().isAlive() ? "killed" : "exit " + child.process().exitValue();
        child.process().destroyForcibly();
    }

    Report.Command account() {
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
