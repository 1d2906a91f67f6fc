package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.report.Artifact;
import io.kvbridge.hwprofiles.report.MaxAge;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.ReportCheck;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What {@code check-report} and {@code check-fleet} ask of each report. */
final class ReportOptions {
    private static final int MOST_HOURS = 1_000_000;

    @Mixin
    private ProfileOption profileOption = new ProfileOption();

    @Option(names = "--commit", required = true, paramLabel = "HASH", description = "The full hash.")
    private String commit = "";

    @Option(names = "--max-age", paramLabel = "HOURS", description = "Refuse a run that started longer ago than this.")
    private @Nullable Double maxAgeHours;

    @Option(
            names = "--artifact",
            paramLabel = "PATH",
            description = "A jar that the run must have used, or a folder with exactly the jars that it used. Repeat it"
                    + " for more (default: exactly this command's own).")
    private List<Path> paths = new ArrayList<>();

    @Option(names = "--allow-dirty", description = "Accept a build with uncommitted changes.")
    private boolean allowDirty;

    Profile profile() {
        return profileOption.read();
    }

    String commit() {
        Failure.require(
                commit.matches("\\p{XDigit}{40}|\\p{XDigit}{64}"),
                "--commit must be a full hash, as 'git rev-parse HEAD' prints it, not '" + commit + "'");
        return commit;
    }

    boolean allowDirty() {
        return allowDirty;
    }

    Optional<MaxAge> maxAge() {
        return Optional.ofNullable(maxAgeHours).map(hours -> {
            Failure.require(
                    hours >= 0 && hours <= MOST_HOURS,
                    "--max-age must be from 0 to " + MOST_HOURS + " hours, not " + hours);
            return new MaxAge(Duration.ofMillis(Math.round(hours * 3_600_000)), Instant.now());
        });
    }

    /** Gives every reason to refuse a report, apart from its host and its age. */
    Function<Report, List<String>> check() {
        String hash = commit();
        Profile profile = profile();
        List<Artifact> artifacts = paths.isEmpty()
                ? Artifact.running()
                : paths.stream().flatMap(path -> Artifact.under(path).stream()).toList();
        boolean whole = paths.isEmpty() || paths.stream().anyMatch(Files::isDirectory);
        return report -> ReportCheck.objections(report, profile, hash, artifacts, whole, allowDirty);
    }
}
