package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Table;
import io.kvbridge.hwprofiles.fleet.FleetCheck;
import io.kvbridge.hwprofiles.fleet.FleetPage;
import io.kvbridge.hwprofiles.fleet.FleetResult;
import io.kvbridge.hwprofiles.fleet.Host;
import io.kvbridge.hwprofiles.fleet.LinkRun;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.report.ReportFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "check-fleet",
        description = {
            "Exit 0 only if every node has a current pass of its own, and none is slow or has drifted.",
            "It writes fleet.html and fleet.json, with the links too if 'qualify-fleet' has measured them."
        },
        footer = "  kvbridge check-fleet reports --profile b200 --commit HASH --hosts hosts.txt --max-age 168")
final class CheckFleetCommand implements Callable<Integer>, WritesVerdict {
    private static final List<String> FILES = List.of(FleetResult.JSON, FleetResult.HTML);

    @Parameters(paramLabel = "DIR", description = "Holds NODE/report.json for each node, and perhaps links.json.")
    private Path folder = Path.of("");

    @Mixin
    private ReportOptions options = new ReportOptions();

    @Option(names = "--hosts", paramLabel = "FILE", description = "The nodes that there should be, one on each line.")
    private @Nullable Path hosts;

    @Option(names = "--out", paramLabel = "DIR", description = "Where the page goes (default: beside the reports).")
    private @Nullable Path out;

    @Mixin
    private SlowOption slow = new SlowOption();

    @Option(names = "--allow-drift", description = "Show differences in drivers and firmware, but accept them.")
    private boolean allowDrift;

    @Mixin
    private Output output = new Output();

    @Override
    public void clearNamedFolder() {
        if (out != null) {
            WritesVerdict.remove(out, FILES);
        }
    }

    @Override
    public Integer call() {
        Path target = Objects.requireNonNullElse(out, folder);
        WritesVerdict.remove(target, FILES);
        FleetCheck.Terms terms = new FleetCheck.Terms(
                options.profile().name(),
                options.commit(),
                options.check(),
                hosts == null ? List.of() : Host.read(hosts),
                options.maxAge(),
                slow.ratio(),
                options.allowDirty(),
                allowDrift);
        Optional<LinkRun> links =
                Optional.of(folder.resolve(LinkRun.JSON)).filter(Files::exists).map(LinkRun::read);
        FleetResult fleet = FleetCheck.of(folder, links, terms);
        try {
            ReportFolder.replace(target, FleetResult.HTML, FleetPage.of(fleet, links, slow.ratio()));
            ReportFolder.replace(target, FleetResult.JSON, Json.pretty(fleet));
        } catch (IOException e) {
            throw WritesVerdict.cannotWrite(target, e);
        }

        Table table = new Table()
                .row("fleet", fleet.accepted() ? "accepted" : "REFUSED")
                .row("nodes", fleet.nodes().isEmpty() ? "none" : fleet.summary())
                .row("results from", FleetResult.describe(fleet.kinds()));
        fleet.objections().forEach(objection -> table.row("because", objection));
        fleet.drift()
                .forEach(drift -> table.row(
                        "drift", drift.what() + " has " + drift.versions().size() + " versions"));
        fleet.notes().forEach(note -> table.row("note", note));
        output.print(fleet, table.row("page", target.resolve(FleetResult.HTML).toString()));
        return fleet.accepted()
                ? 0
                : output.endWith(Failure.failed(
                        "the fleet is refused: " + fleet.objections().getFirst()));
    }
}
