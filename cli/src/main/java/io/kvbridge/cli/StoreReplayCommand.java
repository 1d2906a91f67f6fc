package io.kvbridge.cli;

import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Progress;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.input.Trace;
import io.kvbridge.cli.store.Replay;
import io.kvbridge.cli.store.StoreConnection;
import io.kvbridge.cli.store.Workload;
import io.kvbridge.store.Namespace;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "replay",
        description = {
            "Replay a trace's prompts against the store, and check every byte of every hit.",
            "Given no nodes, it starts one of its own, with 1GiB of memory."
        },
        footer = {
            "  kvbridge store replay",
            "  kvbridge store replay --trace trace.jsonl --block-bytes 4096 --memory 40MiB",
            "  kvbridge store replay --nodes store-0:7410,store-1:7410 --read-only"
        })
final class StoreReplayCommand implements Callable<Integer> {
    private static final long DEFAULT_BLOCK_BYTES = 1 << 20;

    @Option(
            names = "--trace",
            paramLabel = "FILE",
            description = "JSON lines with input_length and hash_ids (default: built-in conversations).")
    private @Nullable Path trace;

    @Option(names = "--requests", paramLabel = "N", description = "Replay only the first N.")
    private @Nullable Integer requests;

    @Option(
            names = "--block-bytes",
            paramLabel = "SIZE",
            converter = ByteSize.class,
            description = "The size of an entry (default: 512 tokens of --model if that is given, or else 1MiB).")
    private @Nullable Long blockBytes;

    @Mixin
    private ModelOptions model = new ModelOptions();

    @Option(names = "--read-only", description = "Put nothing.")
    private boolean readOnly;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "The time limit for each call (default: 10).")
    private Duration timeout = Duration.ofSeconds(10);

    @Mixin
    private StoreClientOptions client = new StoreClientOptions();

    @Mixin
    private StoreNodeOptions node = new StoreNodeOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        Failure.require(
                requests == null || (requests >= 1 && requests <= Trace.MAX_REQUESTS),
                "--requests must be from 1 to " + Trace.MAX_REQUESTS + ", not " + requests);
        StoreConnection.requireWithinADay("--timeout", timeout);
        long entryBytes = entryBytes();
        Namespace namespace = StoreConnection.namespace("kvbridge store replay", Workload.BLOCK_TOKENS, entryBytes);
        Workload workload =
                trace == null ? Workload.builtIn(requests) : Workload.of(Trace.readWithHashIds(trace, requests));
        Replay.Result result;
        try (Progress progress = new Progress(output);
                StoreConnection connection = client.connectOrStart(node, 1 << 30, output.verbose())) {
            result = new Replay(connection, namespace, entryBytes, readOnly, timeout, output::warn)
                    .run(workload, progress);
        }
        output.print(result, table(result));
        if (result.corruptBytes() > 0 || result.blocksLeaked() > 0) {
            return output.endWith(Failure.failed(result.corruptBytes() + " bytes of the hits were wrong, and "
                    + result.blocksLeaked() + " blocks were still held at the end"));
        }
        return 0;
    }

    private long entryBytes() {
        long ofModel =
                model.named() ? model.read().geometry().kvBytesPerToken() * Workload.BLOCK_TOKENS : DEFAULT_BLOCK_BYTES;
        Failure.require(
                blockBytes != null || ofModel > 0, "the model has no layers of full attention; give --block-bytes");
        return Objects.requireNonNullElse(blockBytes, ofModel);
    }

    private static Table table(Replay.Result r) {
        String tiers = r.hitsByTier().entrySet().stream()
                .map(tier -> tier.getValue() + " from " + tier.getKey())
                .collect(Collectors.joining(", "));
        return new Table()
                .row("requests", r.requests() + ", with " + r.blocks() + " blocks of " + ByteSize.show(r.blockBytes()))
                .row("hits", String.format(Locale.ROOT, "%.1f%%: %s", 100 * r.hitRate(), tiers))
                .row(
                        "rate",
                        String.format(Locale.ROOT, "%.2f GB/s over %s, look-ups included", r.gbPerSecond(), r.path())
                                + (r.simulated() ? " (simulated)" : ""))
                .row(
                        "calls",
                        String.format(
                                Locale.ROOT,
                                "%d failed; the longest took %.1f ms",
                                r.failedCalls(),
                                r.longestCallMillis()))
                .row("corrupt bytes", Long.toString(r.corruptBytes()))
                .row("blocks leaked", Long.toString(r.blocksLeaked()));
    }
}
