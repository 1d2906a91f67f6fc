package io.kvbridge.hwprofiles.worker;

import io.kvbridge.hwprofiles.process.ProcessId;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.report.Artifact;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import io.kvbridge.hwprofiles.report.Machine;
import java.util.List;

/** What a worker tells its supervisor: one line each, in a file, since native libraries print to standard output. */
public sealed interface Event {
    /** The worker and its ranks have started. */
    record Ready() implements Event {}

    /** It cannot do its job. */
    record Refused(String why) implements Event {}

    /** The result of a probe; {@code peerArtifacts} is empty if there is no second node. */
    record Probed(Machine machine, Machine peer, List<Artifact> peerArtifacts) implements Event {}

    /** The ranks of the current case, while they are alive. The case passes only if each is then seen to exit. */
    record Ranks(List<ProcessId> ranks) implements Event {}

    /** The end of a case. */
    record Finished(String name, Ending ending, String detail, Evidence evidence) implements Event {}

    default String line() {
        return getClass().getSimpleName() + " " + Json.MAPPER.writeValueAsString(this) + "\n";
    }

    static Event parse(String line) {
        for (Class<?> type : Event.class.getPermittedSubclasses()) {
            String prefix = type.getSimpleName() + " ";
            if (line.startsWith(prefix)) {
                return (Event) Json.MAPPER.readValue(line.substring(prefix.length()), type);
            }
        }
        throw new IllegalArgumentException("not an event: " + line);
    }
}
