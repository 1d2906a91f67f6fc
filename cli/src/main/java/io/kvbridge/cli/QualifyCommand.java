package io.kvbridge.cli;

import io.kvbridge.Settings;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Table;
import io.kvbridge.hwprofiles.Qualification;
import io.kvbridge.hwprofiles.RunRequest;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.report.CaseResult;
import io.kvbridge.hwprofiles.report.HostName;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.ReportFolder;
import io.kvbridge.hwprofiles.report.Status;
import io.kvbridge.hwprofiles.worker.PeerNode;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "qualify",
        description = {
            "Test that KV transfer on this machine is correct, fast, and never writes late.",
            "It writes report.json, junit.xml and report.html, after a failure or Ctrl-C too."
        },
        footer = {
            "  kvbridge qualify --profile cpu",
            "  kvbridge qualify --profile b200 --out reports/node-7",
            "  KVBRIDGE_SECRET=... kvbridge qualify --profile b200-rdma --peer node-8:7400"
        })
final class QualifyCommand implements Callable<Integer>, WritesVerdict {
    /** How long Ctrl-C waits for the workers to end and the report to be written. */
    private static final Duration STOP_LIMIT = Duration.ofSeconds(50);

    @Mixin
    private ProfileOption profileOption = new ProfileOption();

    @Option(names = "--out", paramLabel = "DIR", description = "Where the reports go (default: qualification/PROFILE).")
    private @Nullable Path out;

    @Option(
            names = "--host",
            paramLabel = "NAME",
            description = "What the report calls this node (default: its host name).")
    private @Nullable String host;

    @Option(names = "--peer", paramLabel = "ADDRESS", description = "A second node's running 'kvbridge qualify-peer'.")
    private String peer = "";

    @Option(names = "--list", description = "Print the profile's cases, and run nothing.")
    private boolean list;

    @Option(
            names = "--only",
            paramLabel = "TEXT",
            description = "Run just the cases whose names contain this; repeat it for more. The rest fail.")
    private List<String> only = new ArrayList<>();

    @Option(names = "--simulated", description = "Rehearse on test doubles or on another model. No case can pass.")
    private boolean simulated;

    @Mixin
    private Output output = new Output();

    @Override
    public void clearNamedFolder() {
        clear(Optional.ofNullable(out));
    }

    private void clear(Optional<Path> folder) {
        folder.filter(_ -> !list).ifPresent(known -> WritesVerdict.remove(known, ReportFolder.FILES));
    }

    private static Path defaultFolder(String profile) {
        return Path.of("qualification", profile);
    }

    @Override
    public Integer call() {
        clear(Optional.ofNullable(out).or(() -> profileOption.name().map(QualifyCommand::defaultFolder)));
        Profile profile = profileOption.read();
        if (list) {
            Table names = new Table();
            profile.caseNames().forEach(names::row);
            output.print(Map.of("caseNames", profile.caseNames()), names);
            return 0;
        }
        check(profile);
        Path folder = Objects.requireNonNullElse(out, defaultFolder(profile.name()));
        RunRequest request = new RunRequest(
                profile,
                folder,
                host == null ? HostName.ofThisMachine() : host.strip(),
                peer,
                simulated,
                only,
                Build.commit(),
                Build.modified(),
                Main.class);
        Qualification run = new Qualification(request, this::show);
        CompletableFuture<Boolean> written = new CompletableFuture<>();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            run.cancel();
            written.completeOnTimeout(false, STOP_LIMIT.toSeconds(), TimeUnit.SECONDS)
                    .join();
        }));
        try {
            return conclude(run.run(), folder);
        } catch (IOException e) {
            throw WritesVerdict.cannotWrite(folder, e);
        } finally {
            written.complete(true);
        }
    }

    private void check(Profile profile) {
        Failure.require(
                host == null || (!host.isBlank() && host.length() <= HostName.LIMIT),
                "--host must have from 1 to " + HostName.LIMIT + " characters");
        for (String text : only) {
            Failure.require(
                    profile.caseNames().stream().anyMatch(name -> name.contains(text)),
                    "--only '" + text + "' matches no case; --list shows them");
        }
        if (!peer.isEmpty()) {
            Failure.require(profile.needsPeer(), "the profile " + profile.name() + " has no use for --peer");
            try {
                // Only to check the form of the address, and that there is a secret.
                var _ = Settings.defaults().listen(peer).secret(PeerNode.secret());
            } catch (IllegalArgumentException e) {
                throw Failure.usage("--peer: " + e.getMessage());
            }
        }
    }

    private void show(CaseResult result) {
        String word = result.status() == Status.NOT_RUN_HARDWARE
                ? "simulated"
                : result.status().name();
        String detail = result.status() == Status.NOT_RUN_HARDWARE
                ? ""
                : result.detail().lines().findFirst().orElse("");
        output.err()
                .println(String.format(
                        Locale.ROOT,
                        "%s %5.1f s  %s",
                        word,
                        result.seconds(),
                        Output.plain(result.name() + "  " + detail)));
    }

    private int conclude(Report report, Path folder) {
        output.print(
                report,
                new Table()
                        .row("verdict", report.verdict() + (report.simulated() ? " (simulated)" : ""))
                        .row("profile", report.profile())
                        .row("host", report.host())
                        .row("cases", report.summary())
                        .row("commit", report.commit() + (report.dirty() ? ", with uncommitted changes" : ""))
                        .row("report", folder.resolve(ReportFolder.HTML).toString()));
        return switch (report.verdict()) {
            case PASS -> 0;
            case FAIL -> output.endWith(Failure.failed(report.reason()));
            case NOT_RUN_HARDWARE -> output.endWith(Failure.unavailable(report.reason()));
        };
    }
}
