package io.kvbridge.spi;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Says when a reader's process has exited. On a path where the source cannot stop a reader, that is the only proof of its
 * stopping that the source can get without the reader's word.
 *
 * <p>It reads {@code /proc} itself, because {@link ProcessHandle#isAlive} answers "no" when it fails to look, as it does
 * when this process is out of descriptors. Here a look that fails proves nothing, and is repeated.
 */
public final class ExitWatch {
    private static final int MAX_WATCHED = 4096;
    private static final long FIRST_POLL_MILLIS = 20;
    private static final long MAX_POLL_MILLIS = 5000;
    /** Where {@code starttime} is among the fields of {@code /proc/PID/stat} that follow the command's name. */
    private static final int START_TIME_FIELD = 19;

    private final String threadName;
    private final Path proc;
    // It never grows, so adding to it needs no memory.
    private final ArrayDeque<Watched> watched = new ArrayDeque<>(MAX_WATCHED);
    private long pollMillis;
    private boolean started;
    private boolean closed;

    /** One process, known by its start time too, so that a later one with the same id is not taken for it. */
    public final class Watched {
        private final long pid;
        private final String startTime;
        private volatile @Nullable Runnable onExit;

        private Watched(long pid, String startTime) {
            this.pid = pid;
            this.startTime = startTime;
        }

        /** Runs the action once the process has exited. It needs no free resource. Only the first call counts. */
        public void whenExited(Runnable action) {
            synchronized (ExitWatch.this) {
                if (onExit == null && !closed) {
                    onExit = action;
                    // Dropping the oldest withholds a proof, and never fakes one.
                    if (watched.size() == MAX_WATCHED) {
                        watched.removeFirst();
                    }
                    watched.addLast(this);
                    pollMillis = FIRST_POLL_MILLIS;
                    ExitWatch.this.notifyAll();
                }
            }
        }
    }

    public ExitWatch(String threadName) {
        this(threadName, Path.of("/proc"));
    }

    ExitWatch(String threadName, Path proc) {
        this.threadName = threadName;
        this.proc = proc;
    }

    /**
     * Prepares to watch a process of this PID namespace.
     *
     * @return null if it is gone, or hidden from this process
     * @throws IOException if the look failed
     */
    public @Nullable Watched watch(long pid) throws IOException {
        String startTime;
        try {
            startTime = startTimeOf(pid);
        } catch (AccessDeniedException hidden) {
            return null;
        }
        // In a /proc of another PID namespace, the same id is another process.
        String self = Files.readSymbolicLink(proc.resolve("self")).toString();
        if (startTime == null
                || !self.equals(Long.toString(ProcessHandle.current().pid()))) {
            return null;
        }
        synchronized (this) {
            if (!started && !closed) {
                Thread.ofPlatform().daemon().name(threadName).start(this::run);
                started = true;
            }
        }
        return new Watched(pid, startTime);
    }

    public synchronized void close() {
        closed = true;
        watched.clear();
        notifyAll();
    }

    private void run() {
        Throwable unreported = null;
        while (true) {
            try {
                if (!awaitNextPoll()) {
                    return;
                }
                if (unreported != null) {
                    LoggerFactory.getLogger(ExitWatch.class).error("Watching for a reader's exit failed", unreported);
                    unreported = null;
                }
                poll();
            } catch (InterruptedException e) {
                // Only closing ends this thread.
            } catch (RuntimeException | Error e) {
                unreported = e;
            }
        }
    }

    /** False once closed. */
    private synchronized boolean awaitNextPoll() throws InterruptedException {
        do {
            if (!closed) {
                wait(watched.isEmpty() ? 0 : pollMillis);
            }
        } while (watched.isEmpty() && !closed);
        pollMillis = Math.min(pollMillis * 5 / 4, MAX_POLL_MILLIS);
        return !closed;
    }

    private void poll() {
        List<Watched> all;
        synchronized (this) {
            all = List.copyOf(watched);
        }
        for (Watched each : all) {
            if (hasExited(each)) {
                Objects.requireNonNull(each.onExit).run();
                synchronized (this) {
                    watched.remove(each);
                }
            }
        }
    }

    private boolean hasExited(Watched process) {
        try {
            // With no /proc at all, every process's file is missing.
            return !process.startTime.equals(startTimeOf(process.pid)) && Files.isSymbolicLink(proc.resolve("self"));
        } catch (IOException noProof) {
            return false;
        }
    }

    /** Null if there is no such process. */
    private @Nullable String startTimeOf(long pid) throws IOException {
        Path file = proc.resolve(pid + "/stat");
        String stat;
        try {
            stat = Files.readString(file, StandardCharsets.ISO_8859_1);
        } catch (NoSuchFileException gone) {
            return null;
        }
        // The command's name is in parentheses, and may itself hold any character.
        String[] fields = stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1);
        if (fields.length <= START_TIME_FIELD + 1) {
            throw new IOException(file + " is cut short");
        }
        return fields[START_TIME_FIELD];
    }
}
