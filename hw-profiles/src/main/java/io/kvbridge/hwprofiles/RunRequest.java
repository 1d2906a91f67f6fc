package io.kvbridge.hwprofiles;

import io.kvbridge.hwprofiles.profile.Profile;
import java.nio.file.Path;
import java.util.List;

/**
 * One run, as the operator asked for it.
 *
 * @param host the name that the report gives this node
 * @param peer the second node's address; empty if there is none
 * @param rehearsal accepts test doubles and any model of GPU; no case can then pass
 * @param only if not empty, runs just the cases whose names contain one of these, and fails the rest
 * @param dirty whether the code was built from a tree with uncommitted changes
 * @param command the main class of the {@code kvbridge} command, whose {@code bench} the speed cases run
 */
public record RunRequest(
        Profile profile,
        Path out,
        String host,
        String peer,
        boolean rehearsal,
        List<String> only,
        String commit,
        boolean dirty,
        Class<?> command) {

    boolean selects(String caseName) {
        return only.isEmpty() || only.stream().anyMatch(caseName::contains);
    }
}
