package io.kvbridge.hwprofiles.process;

import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The processes that one run started, directly or not. They are the only ones that it ever kills. */
public final class StartedProcesses {
    private final ProcessTable table;
    private final Set<ProcessId> members = new LinkedHashSet<>();

    public StartedProcesses(ProcessTable table) {
        this.table = table;
    }

    /** Records a process and its descendants. Call it often: once a parent exits, its children cannot be found. */
    public void track(ProcessHandle root) {
        if (!root.isAlive()) {
            return;
        }
        for (ProcessHandle handle :
                Stream.concat(Stream.of(root), root.descendants()).toList()) {
            try {
                // The pid may have been reused. If the handle is still alive after the look-up, it was not.
                table.at(handle.pid()).filter(_ -> handle.isAlive()).ifPresent(members::add);
            } catch (IOException e) {
                // The process is exiting. If it is not, the next scan finds it.
            }
        }
    }

    /** Records the processes that a worker reports having started. */
    public void track(Collection<ProcessId> started) {
        members.addAll(started);
    }

    /** Describes the members that have not exited by the deadline. */
    public Optional<String> awaitExit(Deadline deadline) {
        Optional<String> left = Exits.await(table, members, deadline);
        if (left.isEmpty()) {
            members.clear();
        }
        return left;
    }

    public void kill() {
        members.forEach(table::kill);
    }
}
