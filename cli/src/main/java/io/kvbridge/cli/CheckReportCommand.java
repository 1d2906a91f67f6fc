package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Table;
import io.kvbridge.hwprofiles.report.HostName;
import io.kvbridge.hwprofiles.report.MaxAge;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.ReportFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "check-report",
        description = "Exit 0 only if a stored report is a pass of this profile, for this commit and these artifacts.",
        footer = {
            "  kvbridge check-report qualification/cpu --profile cpu --commit \"$(git rev-parse HEAD)\"",
            "  kvbridge check-report report.json --profile b200 --commit HASH --host \"$(hostname)\" --max-age 24"
        })
final class CheckReportCommand implements Callable<Integer> {
    @Parameters(paramLabel = "REPORT", description = "A report.json, or the folder that holds it.")
    private Path file = Path.of("");

    @Mixin
    private ReportOptions options = new ReportOptions();

    @Option(names = "--host", paramLabel = "NAME", description = "Refuse a report from any other node.")
    private @Nullable String host;

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        Failure.require(host == null || !host.isBlank(), "--host is empty");
        Function<Report, List<String>> check = options.check();
        Optional<MaxAge> maxAge = options.maxAge();
        Report report = Report.read(Files.isDirectory(file) ? file.resolve(ReportFolder.JSON) : file);
        List<String> objections = new ArrayList<>(check.apply(report));
        if (host != null && !HostName.same(report.host(), host.strip())) {
            objections.add("it is from the host " + report.host() + ", not " + host);
        }
        maxAge.flatMap(age -> age.objection(report.startedAt())).ifPresent(objections::add);

        Table table = new Table()
                .row("report", objections.isEmpty() ? "accepted" : "REFUSED")
                .row("host", report.host())
                .row("run", report.profile() + ", started " + report.startedAt())
                .row("cases", report.summary());
        objections.forEach(objection -> table.row("because", objection));
        output.print(new Result(objections.isEmpty(), objections, report.host(), report.startedAt()), table);
        return objections.isEmpty()
                ? 0
                : output.endWith(Failure.failed("the report is refused: " + objections.getFirst()));
    }

    /** The JSON fields, whose names scripts depend on. */
    record Result(boolean accepted, List<String> objections, String host, String startedAt) {}
}
