package io.kvbridge.hwprofiles.process;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The system's list of processes. */
public interface ProcessTable {
    /**
     * The process that runs under this pid now; empty if none does.
     *
     * @throws IOException if the look-up fails; the process may then still be running
     */
    Optional<ProcessId> at(long pid) throws IOException;

    /** Kills the process, unless it has ended or its pid now names another. */
    void kill(ProcessId process);

    static ProcessTable ofThisSystem() {
        return System.getProperty("os.name").equals("Linux")
                ? new SystemTable(Path.of("/proc"))
                : new SystemTable(null);
    }
}
