package io.kvbridge.conformance;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** A child process that can be frozen, thawed and killed, and that never outlives this one. It needs a POSIX shell. */
public final class ChildJvm implements AutoCloseable {
    // A frozen child cannot watch its parent, and a parent that gets SIGKILL runs no hook. So a shell waits on a pipe
    // that only the parent holds, and kills the child when it ends. It sends the other signals too, which saves a
    // fork for each. It ignores the signals that a terminal sends to the whole group, so that it is the last to go.
    private static final String WATCHDOG = """
            trap '' HUP INT PIPE QUIT TERM
            read -r pid || exit
            while read -r signal; do kill -s "$signal" "$pid"; echo $?; done
            kill -s KILL "$pid"
            """;
    private static final Duration FREEZE_LIMIT = Duration.ofMinutes(1);

    private final Process process;
    private final Process watchdog;
    private final Writer signals;
    private final BufferedReader answers;

    private ChildJvm(Process process, Process watchdog) {
        this.process = process;
        this.watchdog = watchdog;
        signals = watchdog.outputWriter(StandardCharsets.US_ASCII);
        answers = watchdog.inputReader(StandardCharsets.US_ASCII);
    }

    /** Starts what {@link JvmCommand#builder} describes. */
    public static ChildJvm start(ProcessBuilder command) throws IOException {
        Process watchdog = new ProcessBuilder("/bin/sh", "-c", WATCHDOG)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        Process process = null;
        try {
            process = command.start();
            ChildJvm child = new ChildJvm(process, watchdog);
            child.tell(Long.toString(process.pid()));
            // Once the child is gone, another process may get its pid.
            var _ = process.onExit().thenRun(watchdog::destroyForcibly);
            return child;
        } catch (IOException | RuntimeException e) {
            watchdog.destroyForcibly();
            if (process != null) {
                process.destroyForcibly();
            }
            throw e;
        }
    }

    /** For its streams, its pid and its exit. */
    public Process process() {
        return process;
    }

    /** Stops the child, and returns once every one of its threads has stopped. */
    public void freeze() throws IOException {
        signal("STOP");
        long start = System.nanoTime();
        while (!stopped()) {
            if (!process.isAlive() || System.nanoTime() - start > FREEZE_LIMIT.toNanos()) {
                throw new IOException("process " + process.pid() + " did not freeze");
            }
            LockSupport.parkNanos(200_000);
        }
    }

    public void thaw() throws IOException {
        signal("CONT");
    }

    /** Kills the child, frozen or not, and returns once it is gone. An interrupt does not cut the wait short. */
    public void kill() {
        watchdog.destroyForcibly();
        process.destroyForcibly().onExit().join();
        watchdog.onExit().join();
    }

    /** The same as {@link #kill}. */
    @Override
    public void close() {
        kill();
    }

    private synchronized void signal(String name) throws IOException {
        if (process.isAlive()) {
            tell(name);
            if ("0".equals(answers.readLine())) {
                return;
            }
        }
        throw new IOException("cannot send SIG" + name + " to process " + process.pid() + ": it has ended");
    }

    private void tell(String line) throws IOException {
        signals.write(line + "\n");
        signals.flush();
    }

    private boolean stopped() throws IOException {
        Path threads = Path.of("/proc", Long.toString(process.pid()), "task");
        if (!Files.isDirectory(threads)) {
            Process ps = new ProcessBuilder("ps", "-o", "state=", "-p", Long.toString(process.pid())).start();
            try (BufferedReader output = ps.inputReader(StandardCharsets.US_ASCII)) {
                return output.readAllAsString().strip().startsWith("T");
            }
        }
        try (DirectoryStream<Path> all = Files.newDirectoryStream(threads)) {
            for (Path thread : all) {
                String stat = Files.readString(thread.resolve("stat"), StandardCharsets.ISO_8859_1);
                if (stat.charAt(stat.lastIndexOf(')') + 2) != 'T') {
                    return false;
                }
            }
            return true;
        } catch (IOException threadEnded) {
            return false;
        }
    }
}
