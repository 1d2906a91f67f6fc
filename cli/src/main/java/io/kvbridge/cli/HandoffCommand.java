package io.kvbridge.cli;

import io.kvbridge.cli.console.Choice;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Progress;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.handoff.CachePlan;
import io.kvbridge.cli.handoff.Conversion;
import io.kvbridge.cli.handoff.Fault;
import io.kvbridge.cli.handoff.HandoffJob;
import io.kvbridge.cli.handoff.HandoffRun;
import io.kvbridge.cli.handoff.Score;
import io.kvbridge.cli.input.ModelFile;
import io.kvbridge.cli.input.Trace;
import io.kvbridge.cli.peer.PeerConnection;
import io.kvbridge.kv.ModelGeometry;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "handoff",
        description = {
            "Hand prompts' KV blocks from prefill to decode, and check every byte.",
            "With no options it runs a built-in workload against a second process."
        },
        footer = {
            "  kvbridge handoff",
            "  kvbridge handoff --model config.json --trace trace.jsonl --requests 100",
            "  kvbridge handoff --prefill-tp 2 --decode-tp 8 --layerwise",
            "  kvbridge handoff --decode-block-tokens 64 --decode-layout fused --chunk-tokens 2048",
            "  kvbridge handoff --fault freeze --mode write",
            "  kvbridge handoff --peer prefill-0:7400 --transport rdma --device cuda --json"
        })
final class HandoffCommand implements Callable<Integer> {
    private static final double LONG_RUN_BYTES = 200e9;

    @Mixin
    private ModelOptions model = new ModelOptions();

    @Option(
            names = "--trace",
            paramLabel = "FILE",
            description =
                    "Prompt lengths as JSON lines, a JSON array or CSV, gzipped or not (default: 16 mixed prompts).")
    private @Nullable Path trace;

    @Option(names = "--requests", paramLabel = "N", description = "Run only the first N requests.")
    private @Nullable Integer requests;

    @Option(names = "--block-tokens", paramLabel = "N", description = "Tokens in a block (default: 16).")
    private int blockTokens = 16;

    @Option(names = "--prefill-tp", paramLabel = "N", description = "Prefill's tensor-parallel ranks (default: 1).")
    private int prefillRanks = 1;

    @Option(names = "--decode-tp", paramLabel = "N", description = "Decode's tensor-parallel ranks (default: 1).")
    private int decodeRanks = 1;

    @Option(
            names = "--decode-block-tokens",
            paramLabel = "N",
            description = "Tokens in a block of decode's (default: as --block-tokens).")
    private @Nullable Integer decodeBlockTokens;

    @Option(
            names = "--prefill-layout",
            paramLabel = "L",
            converter = LayoutName.class,
            description = "The order within prefill's blocks: tokens-outermost (default), heads-outermost or fused.")
    private String prefillLayout = Conversion.LAYOUTS.getFirst();

    @Option(
            names = "--decode-layout",
            paramLabel = "L",
            converter = LayoutName.class,
            description = "The order within decode's blocks, as for --prefill-layout.")
    private String decodeLayout = Conversion.LAYOUTS.getFirst();

    @Option(
            names = "--decode-context-parallel",
            paramLabel = "N",
            description = "How many of decode's ranks share out the tokens of one head (default: 1).")
    private int contextRanks = 1;

    @Option(
            names = "--chunk-tokens",
            paramLabel = "N",
            description = "Move a prompt in ranges of N tokens, several at once, as chunked prefill does.")
    private @Nullable Integer chunkTokens;

    @Option(names = "--layerwise", description = "Grant the prompt first, and move each layer as prefill finishes it.")
    private boolean layerwise;

    @Option(
            names = "--fault",
            paramLabel = "KIND",
            converter = FaultName.class,
            description = "Hit every second request in mid-copy: cancel, timeout, freeze or kill.")
    private @Nullable String faultName;

    @Mixin
    private PeerOptions link = new PeerOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        Fault fault = faultName == null ? null : Fault.valueOf(faultName.toUpperCase(Locale.ROOT));
        Failure.require(
                fault == null || !fault.needsOwnPeer() || link.startsItsOwnPeer(),
                "--fault " + fault + " signals the command's own second process, so it cannot go with --peer");
        Failure.require(
                requests == null || (requests >= 1 && requests <= Trace.MAX_REQUESTS),
                "--requests must be from 1 to " + Trace.MAX_REQUESTS + ", not " + requests);
        ModelFile file = model.read();
        Trace workload = trace == null ? Trace.builtIn(requests) : Trace.read(trace, requests);
        List<Integer> prompts = workload.prompts();
        CachePlan plan = new CachePlan(new HandoffJob(
                link.placement(),
                link.writes(),
                HandoffJob.pack(file.config()),
                model.cacheType(),
                blockTokens,
                prefillRanks,
                decodeRanks,
                layerwise,
                link.poolBytes(),
                conversion()));
        HandoffRun.Report report;
        try (Progress progress = new Progress(output);
                PeerConnection opened = link.open(link.poolBytes(), output.verbose())) {
            file.geometry().warnings().forEach(output::warn);
            if (workload.skippedRows() > 0) {
                output.warn("skipped " + workload.skippedRows() + " of the trace's rows for having no tokens");
            }
            warnOfLongRun(file.geometry(), prompts);
            progress.show("filling the pools");
            report = new HandoffRun(opened, plan, link.peerPlacement(), link.timeout())
                    .run(prompts, fault, progress::show);
        }
        output.print(report.result(), table(file.geometry(), report.result()));
        return report.failure().map(output::endWith).orElse(0);
    }

    private Optional<Conversion> conversion() {
        HandoffJob.requireBlockTokens(blockTokens);
        Failure.require(
                chunkTokens == null || chunkTokens >= 1, "--chunk-tokens must be at least 1, not " + chunkTokens);
        Conversion asked = new Conversion(
                Objects.requireNonNullElse(decodeBlockTokens, blockTokens),
                prefillLayout,
                decodeLayout,
                Objects.requireNonNullElse(chunkTokens, 0),
                contextRanks);
        return asked.equals(Conversion.none(blockTokens)) ? Optional.empty() : Optional.of(asked);
    }

    private void warnOfLongRun(ModelGeometry geometry, List<Integer> prompts) {
        double bytes = prompts.stream().mapToDouble(tokens -> tokens).sum() * geometry.kvBytesPerToken();
        if (requests == null && bytes > LONG_RUN_BYTES) {
            output.err()
                    .printf(
                            Locale.ROOT,
                            "kvbridge: moving %,.0f GB for %,d requests; --requests takes fewer%n",
                            bytes / 1e9,
                            prompts.size());
        }
    }

    private Table table(ModelGeometry geometry, Score.Result r) {
        String reasons = r.reasons().entrySet().stream()
                .map(reason -> reason.getValue() + " " + reason.getKey())
                .collect(Collectors.joining(", "));
        Table table = new Table()
                .row("model", model.name())
                .row("cache", ModelOptions.describe(geometry))
                .row("path", link.describe(r.path(), r.simulated()))
                .row(
                        "requests",
                        r.succeeded() + " of " + r.requests() + " succeeded"
                                + (r.failed() == 0 ? "" : "; failed: " + reasons));
        if (faultName != null) {
            table.row(
                    "faults",
                    r.faults() + " x " + faultName + ", " + r.faultsMidCopy() + " of them seen to be in mid-copy");
        }
        return table.row("rate", String.format(Locale.ROOT, "%.2f GB/s", r.gbPerSecond()))
                .row("latency", String.format(Locale.ROOT, "%,.1f ms p50, %,.1f ms p99", r.p50Millis(), r.p99Millis()))
                .row("checked", String.format(Locale.ROOT, "%,d bytes, %,d corrupt", r.movedBytes(), r.corruptBytes()))
                .row("blocks", r.lateWrites() + " written late, " + r.blocksLeaked() + " leaked");
    }

    static final class LayoutName extends Choice {
        LayoutName() {
            super(Conversion.LAYOUTS);
        }
    }

    static final class FaultName extends Choice {
        FaultName() {
            super(Stream.of(Fault.values()).map(Fault::toString).toList());
        }
    }
}
