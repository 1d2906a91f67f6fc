package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Table;
import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.report.Artifact;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.ReportCheck;
import io.kvbridge.hwprofiles.report.ReportFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "check-report",
        description = "Exit 0 only if a stored report is a pass of this profile, for this commit and these artifacts.",
        footer = {
            "  kvbridge check-report qualification/cpu --profile cpu --commit \"$(git rev-parse HEAD)\"",
            "  kvbridge check-report report.json --profile b200 --commit HASH --artifact release/lib"
        })
final class CheckReportCommand implements Callable<Integer> {
    @Parameters(paramLabel = "REPORT", description = "A report.json, or the folder that holds it.")
    private Path file = Path.of("");

    @Mixin
    private ProfileOption profileOption = new ProfileOption();

    @Option(names = "--commit", required = true, paramLabel = "HASH", description = "The full hash.")
    private String commit = "";

    @Option(
            names = "--artifact",
            paramLabel = "PATH",
            description = "A jar that the run must have used, or a folder with exactly the jars that it used. Repeat it"
                    + " for more (default: exactly this command's own).")
    private List<Path> paths = new ArrayList<>();

    @Option(names = "--allow-dirty", description = "Accept a build with uncommitted changes.")
    private boolean allowDirty;

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        Failure.require(
                commit.matches("\\p{XDigit}{40}|\\p{XDigit}{64}"),
                "--commit must be a full hash, as 'git rev-parse HEAD' prints it, not '" + commit + "'");
        Profile profile = profileOption.read();
        Report report;
        List<Artifact> artifacts;
        try {
            report = Report.read(Files.isDirectory(file) ? file.resolve(ReportFolder.JSON) : file);
            artifacts = paths.isEmpty()
                    ? Artifact.running()
                    : paths.stream()
                            .flatMap(path -> Artifact.under(path).stream())
                            .toList();
        } catch (BadInputException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
        boolean whole = paths.isEmpty() || paths.stream().anyMatch(Files::isDirectory);
        List<String> objections = ReportCheck.objections(report, profile, commit, artifacts, whole, allowDirty);

        Table table = new Table()
                .row("report", objections.isEmpty() ? "accepted" : "REFUSED")
                .row("run", report.profile() + ", started " + report.startedAt())
                .row("cases", report.summary());
        objections.forEach(objection -> table.row("because", objection));
        output.print(new Result(objections.isEmpty(), objections), table);
        return objections.isEmpty()
                ? 0
                : output.endWith(Failure.failed("the report is refused: " + objections.getFirst()));
    }

    /** The JSON fields, whose names scripts depend on. */
    record Result(boolean accepted, List<String> objections) {}
}
