package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Progress;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.store.StoreConnection;
import io.kvbridge.store.NodeStatus;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "drain",
        description = {
            "Move a node's entries to their next owners, most valuable first, while it goes on serving.",
            "The node takes no more puts. Stop it afterwards."
        },
        footer = {"  kvbridge store drain store-2:7410 --nodes store-0:7410,store-1:7410,store-2:7410"})
final class StoreDrainCommand implements Callable<Integer> {
    private static final Duration PROGRESS_INTERVAL = Duration.ofMillis(500);

    @Parameters(
            paramLabel = "ADDRESS",
            description = "The node to drain. If it was started with the store's members, no other option is needed.")
    private String address = "";

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "When to give up (default: 600).")
    private Duration timeout = Duration.ofMinutes(10);

    @Mixin
    private StoreClientOptions client = new StoreClientOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        StoreConnection.requireWithinADay("--timeout", timeout);
        NodeStatus drain;
        try (Progress progress = new Progress(output);
                StoreConnection connection = client.connect(address)) {
            drain = connection.store().drain(address, timeout);
            while (drain.await(PROGRESS_INTERVAL).isEmpty()) {
                NodeStatus status = connection.store().status(address, PROGRESS_INTERVAL);
                if (status.await().succeeded()) {
                    Map<String, Long> figures = status.figures();
                    long all = Math.max(figures.getOrDefault("entries", 0L), figures.getOrDefault("diskEntries", 0L));
                    progress.show("moved " + figures.get("drainedEntriesTotal") + " of about " + all + " entries");
                }
            }
        } catch (IllegalArgumentException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
        if (!drain.await().succeeded()) {
            throw Failure.failed("the drain failed", drain.await());
        }
        long moved = drain.figures().getOrDefault("drainedEntriesTotal", 0L);
        output.print(
                Map.of("address", address, "movedEntries", moved),
                new Table().row("moved " + moved + " entries; " + address + " can be stopped"));
        return 0;
    }
}
