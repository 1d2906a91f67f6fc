package io.kvbridge.hwprofiles.process;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads {@code /proc} where there is one, since the JDK cannot tell a hidden process or a zombie from the rest. */
final class SystemTable implements ProcessTable {
    // Positions after the command's name, in proc_pid_stat(5).
    private static final int STATE = 0;
    private static final int THREADS = 17;
    private static final int START_TIME = 19;

    private final @Nullable Path proc;

    SystemTable(@Nullable Path proc) {
        this.proc = proc;
    }

    @Override
    public Optional<ProcessId> at(long pid) throws IOException {
        if (proc == null) {
            return fromJdk(pid);
        }
        String stat;
        try {
            stat = Files.readString(proc.resolve(pid + "/stat"), StandardCharsets.ISO_8859_1);
        } catch (NoSuchFileException e) {
            if (!Files.exists(proc.resolve("self/stat"))) {
                throw new IOException(proc + " is not mounted", e);
            }
            return Optional.empty();
        }
        String[] fields = stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1);
        if (fields.length <= START_TIME || !fields[START_TIME].matches("\\d{1,18}")) {
            throw new IOException("cannot read the start time of process " + pid);
        }
        // A main thread that has ended shows as a zombie while the other threads, and their device work, go on.
        boolean ended = fields[STATE].matches("[ZX]") && fields[THREADS].matches("[01]");
        return ended ? Optional.empty() : Optional.of(new ProcessId(pid, Long.parseLong(fields[START_TIME])));
    }

    private static Optional<ProcessId> fromJdk(long pid) throws IOException {
        ProcessHandle handle = ProcessHandle.of(pid).orElse(null);
        if (handle == null) {
            return Optional.empty();
        }
        long started = handle.info()
                .startInstant()
                .orElseThrow(() -> new IOException("cannot read the start time of process " + pid))
                .toEpochMilli();
        return Optional.of(new ProcessId(pid, started));
    }

    @Override
    public void kill(ProcessId process) {
        // The handle is taken first: it remembers a start time too, and checks it again as it sends the signal.
        Optional<ProcessHandle> handle = ProcessHandle.of(process.pid());
        try {
            if (at(process.pid()).equals(Optional.of(process))) {
                handle.ifPresent(ProcessHandle::destroyForcibly);
            }
        } catch (IOException cannotTellWhoseItIs) {
            // Left alone; whoever waits for its exit reports that it could not be observed.
        }
    }
}
