package io.kvbridge.hwprofiles.process;

import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The processes that one run started, directly or not. They are the only ones that it ever kills. */
public final class Family {
    private final ProcessTable table;
    private final Set<ProcessId> members = new LinkedHashSet<>();

    public Family(ProcessTable table) {
        this.table = table;
    }

    /** Notes a process and its descendants now, since an orphan can no longer be traced to it. */
    public void note(ProcessHandle root) {
        if (!root.isAlive()) {
            return;
        }
        for (ProcessHandle handle :
                Stream.concat(Stream.of(root), root.descendants()).toList()) {
            try {
                // The handle knows its own start time, so if it is alive afterwards the entry was its own.
                table.at(handle.pid()).filter(_ -> handle.isAlive()).ifPresent(members::add);
            } catch (IOException e) {
                // It is ending, or will be tried again at the next look.
            }
        }
    }

    /** Notes processes that a member says it has started. */
    public void note(Collection<ProcessId> started) {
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
