package io.kvbridge.cli;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Table;
import io.kvbridge.kv.LoadOrRecompute;
import io.kvbridge.kv.ModelGeometry;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "plan",
        description = {
            "Say whether to load a cached prefix or to recompute it.",
            "Without --tflops it gives only the size of the model's cache."
        },
        footer = {
            "  kvbridge plan --model config.json",
            "  kvbridge plan --model config.json --prefix-tokens 8192 --tflops 2496",
            "  kvbridge plan --model config.json --tflops 400 --gb-per-second 12.5 --json"
        })
final class PlanCommand implements Callable<Integer> {
    @Mixin
    private ModelOptions model = new ModelOptions();

    @Option(
            names = "--prefix-tokens",
            paramLabel = "N",
            description = "The length of the cached prefix (default: 8192).")
    private long prefixTokens = 8192;

    @Option(
            names = "--tflops",
            paramLabel = "G",
            description = "What the GPUs that would recompute it really reach together.")
    private @Nullable Double teraflops;

    @Option(
            names = "--gb-per-second",
            paramLabel = "B",
            description = "The rate at which it would load, as 'bench' measures it.")
    private @Nullable Double gbPerSecond;

    @Option(names = "--count-fixed-bytes", description = "Charge loading for sliding windows and recurrent state too.")
    private boolean countFixedBytes;

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        Failure.require(
                prefixTokens >= 1 && prefixTokens <= Integer.MAX_VALUE,
                "--prefix-tokens must be from 1 to " + Integer.MAX_VALUE + ", not " + prefixTokens);
        ModelGeometry geometry = model.read().geometry();
        Failure.require(gbPerSecond == null || teraflops != null, "--gb-per-second needs --tflops to compare with");
        Result result;
        try {
            result = plan(geometry);
        } catch (IllegalArgumentException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
        result.warnings.forEach(output::warn);
        output.print(result, table(geometry, result));
        return 0;
    }

    private Result plan(ModelGeometry geometry) {
        LoadOrRecompute question = teraflops == null ? null : LoadOrRecompute.of(geometry, prefixTokens, teraflops);
        if (question != null && countFixedBytes) {
            question = question.countingFixedBytes();
        }
        String decision = null;
        Double loadSeconds = null;
        if (question != null && gbPerSecond != null) {
            decision = question.shouldLoad(gbPerSecond) ? "load" : "recompute";
            loadSeconds = question.loadSeconds(gbPerSecond);
        }
        return new Result(
                geometry.kvBytesPerToken(),
                question == null ? null : question.breakEvenGbPerSecond(),
                decision,
                loadSeconds,
                question == null ? null : question.recomputeSeconds(),
                prefixTokens,
                geometry.slidingBytesPerToken(),
                geometry.slidingWindow(),
                geometry.stateBytes(),
                geometry.cacheType(),
                geometry.cacheTypeAssumed(),
                geometry.geometryAssumed(),
                geometry.warnings(),
                question == null ? List.of() : question.assumptions());
    }

    private Table table(ModelGeometry geometry, Result r) {
        Table table = new Table()
                .row("model", model.name())
                .row("cache", ModelOptions.describe(geometry))
                .row(
                        "KV",
                        String.format(
                                Locale.ROOT,
                                "%,d bytes a token, %s for %,d tokens",
                                r.kvBytesPerToken,
                                ByteSize.show((long) ((double) r.kvBytesPerToken * prefixTokens)),
                                prefixTokens));
        if (r.slidingBytesPerToken > 0) {
            table.row(
                    "sliding window",
                    String.format(
                            Locale.ROOT,
                            "%,d bytes a token besides, for the last %,d tokens",
                            r.slidingBytesPerToken,
                            r.slidingWindow));
        }
        if (r.stateBytes > 0) {
            table.row("recurrent state", ByteSize.show(r.stateBytes) + " a request besides");
        }
        table.row(
                "break-even",
                r.breakEvenGbPerSecond == null
                        ? "give --tflops to see it"
                        : String.format(Locale.ROOT, "%.4g GB/s: loading wins above it", r.breakEvenGbPerSecond));
        if (r.decision != null) {
            table.row(
                    "decision",
                    String.format(
                            Locale.ROOT,
                            "%s (%.3g s to load, %.3g s to recompute)",
                            r.decision,
                            r.loadSeconds,
                            r.recomputeSeconds));
        }
        r.assumptions.forEach(assumption -> table.row("assumes", assumption));
        return table;
    }

    /** The JSON fields, whose names scripts depend on. One whose option was not given is left out. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Result(
            long kvBytesPerToken,
            @Nullable Double breakEvenGbPerSecond,
            @Nullable String decision,
            @Nullable Double loadSeconds,
            @Nullable Double recomputeSeconds,
            long prefixTokens,
            long slidingBytesPerToken,
            int slidingWindow,
            long stateBytes,
            String kvDtype,
            boolean kvDtypeAssumed,
            boolean geometryAssumed,
            List<String> warnings,
            List<String> assumptions) {}
}
