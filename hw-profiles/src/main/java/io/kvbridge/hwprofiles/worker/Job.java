package io.kvbridge.hwprofiles.worker;

import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import java.util.ArrayList;
import java.util.List;

/**
 * What the supervisor asks of one worker.
 *
 * @param suite empty for a probe of the machine
 * @param readyByEpochMillis the one start-up deadline of the supervisor, the worker and its ranks
 * @param peer the second node's address; empty if there is none
 * @param command the main class of the {@code kvbridge} command
 */
public record Job(
        Profile profile,
        String suite,
        List<String> cases,
        long readyByEpochMillis,
        String peer,
        boolean rehearsal,
        String command) {

    public Suite ownSuite() {
        return profile.suites().stream()
                .filter(candidate -> candidate.name().equals(suite))
                .findFirst()
                .orElseThrow();
    }

    /**
     * How many minutes the conformance suite waits for anything. It is never less than the time for starting up, so
     * that no rank gives up before the shared deadline.
     */
    double patience() {
        return Math.clamp(profile.startupSeconds() / 60.0, 1, 1000);
    }

    /** A subcommand of {@code kvbridge} on this job's path, noted in the log. */
    JvmCommand kvbridge(List<String> words) {
        return kvbridge(command, ownSuite(), words)
                .flags(profile.slowMachine() ? List.of("-XX:TieredStopAtLevel=1") : List.of());
    }

    static JvmCommand kvbridge(String mainClass, Suite suite, List<String> words) {
        List<String> all = new ArrayList<>(words);
        all.add("--transport=" + suite.path());
        suite.options().forEach((name, value) -> all.add("--option=" + name + "=" + value));
        System.err.println("$ kvbridge " + String.join(" ", all));
        try {
            return JvmCommand.of(Class.forName(mainClass, false, Job.class.getClassLoader()))
                    .flags(List.of("-XX:+UseSerialGC", "-XX:+ErrorFileToStderr"))
                    .arguments(all);
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException("the kvbridge command is not on the class path", e);
        }
    }
}
