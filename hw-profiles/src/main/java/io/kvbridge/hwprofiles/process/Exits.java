package io.kvbridge.hwprofiles.process;

import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Waits for proof that processes have exited. */
public final class Exits {
    private Exits() {}

    /** Waits for them all, and describes each one that was not seen to exit by the deadline. */
    public static Optional<String> await(ProcessTable table, Collection<ProcessId> processes, Deadline deadline) {
        Map<ProcessId, String> left = new LinkedHashMap<>();
        processes.forEach(process -> left.put(process, ""));
        do {
            for (ProcessId process : List.copyOf(left.keySet())) {
                try {
                    // Another start time means that the pid was reused, and so that this process is gone.
                    if (table.at(process.pid()).equals(Optional.of(process))) {
                        left.put(process, "process " + process.pid() + " is still alive");
                    } else {
                        left.remove(process);
                    }
                } catch (IOException e) {
                    left.put(process, "process " + process.pid() + " cannot be observed (" + e.getMessage() + ")");
                }
            }
        } while (!left.isEmpty() && deadline.pause());
        return left.isEmpty() ? Optional.empty() : Optional.of(String.join("; ", left.values()));
    }
}
