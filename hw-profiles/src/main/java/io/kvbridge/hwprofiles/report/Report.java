package io.kvbridge.hwprofiles.report;

import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Profile;
import java.nio.file.Path;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/**
 * The stored result of one run.
 *
 * @param reason one line on why the verdict is what it is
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
    private static final int LIMIT_MIB = 64;

    /**
     * A process that the supervisor started.
     *
     * @param log its whole output, relative to the report
     * @param output the end of that log
     */
    public record Command(List<String> words, String ending, String log, String output) {}

    public static Report read(Path file) {
        JsonNode root = Json.read(file, LIMIT_MIB);
        if (!root.path("version").isInt() || root.path("version").intValue() != VERSION) {
            throw new BadInputException(file + " is not a report of version " + VERSION + ": its version is "
                    + (root.has("version") ? root.get("version") : "missing"));
        }
        try {
            refuseNulls(root, file);
            return Json.MAPPER.treeToValue(root, Report.class);
        } catch (JacksonException e) {
            throw new BadInputException(file + " is not a qualification report: " + e.getOriginalMessage());
        }
    }

    private static void refuseNulls(JsonNode node, Path file) {
        if (node.isNull()) {
            throw new BadInputException(file + " is not a qualification report: it holds a null");
        }
        node.forEach(child -> refuseNulls(child, file));
    }

    public String toJson() {
        return Json.MAPPER.writerWithDefaultPrettyPrinter().writeValueAsString(this);
    }

    /** The counts, for people. */
    public String summary() {
        return count(Status.PASS) + " passed, " + count(Status.FAIL) + " failed, " + count(Status.NOT_RUN_HARDWARE)
                + " not run on hardware, known gaps: " + knownGaps.size();
    }

    public long count(Status status) {
        return cases.stream().filter(result -> result.status() == status).count();
    }
}
