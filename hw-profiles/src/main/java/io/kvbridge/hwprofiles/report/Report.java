package io.kvbridge.hwprofiles.report;

import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Profile;
import java.nio.file.Path;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The stored result of one run.
 *
 * @param reason one line on why the verdict is what it is
 * @param host the node that it ran on
 * @param simulated whether it was a rehearsal, in which nothing passes
 * @param knownGaps the cases that failed as the profile says they must; they are not among {@code cases}
 * @param peer the second node; {@link Machine#UNKNOWN} if there was none
 * @param definition the profile in full, with its lists expanded
 */
public record Report(
        int version,
        Status verdict,
        String reason,
        String profile,
        String host,
        String commit,
        boolean dirty,
        boolean simulated,
        String startedAt,
        double seconds,
        List<Artifact> artifacts,
        List<CaseResult> cases,
        List<CaseResult> knownGaps,
        Machine machine,
        Machine peer,
        List<String> notProven,
        List<Command> commands,
        Profile definition) {

    public static final int VERSION = 1;
    public static final int LIMIT_MIB = 64;

    /**
     * A process that the supervisor started.
     *
     * @param log its whole output, relative to the report
     * @param output the end of that log
     */
    public record Command(List<String> words, String ending, String log, String output) {}

    public static Report read(Path file) {
        return of(Json.read(file, LIMIT_MIB), file);
    }

    /** The report in a file that has been parsed. */
    public static Report of(JsonNode root, Path file) {
        if (!root.has("host")) {
            // Release 0.1.0 has the name only among the machine's facts.
            ((ObjectNode) root).put("host", root.at("/machine/environment/host").asString(HostName.UNKNOWN));
        }
        return Json.stored(root, file, VERSION, Report.class, "a qualification report");
    }

    public String toJson() {
        return Json.MAPPER.writerWithDefaultPrettyPrinter().writeValueAsString(this);
    }

    /** The counts, for people. */
    public String summary() {
        if (!definition.hasCases()) {
            return "no cases";
        }
        return count(Status.PASS) + " passed, " + count(Status.FAIL) + " failed, " + count(Status.NOT_RUN_HARDWARE)
                + " not run on hardware, known gaps: " + knownGaps.size();
    }

    public long count(Status status) {
        return cases.stream().filter(result -> result.status() == status).count();
    }
}
