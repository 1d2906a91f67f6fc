package io.kvbridge.cli;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.store.StoreConnection;
import io.kvbridge.store.NodeStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "status",
        description = {
            "Show what each node of the store keeps and holds.",
            "Given no nodes, it asks " + StoreCommand.DEFAULT_ADDRESS
                    + ". It exits 1 if a node does not answer, or is unhealthy."
        },
        footer = {"  kvbridge store status", "  kvbridge store status --nodes store-0:7410,store-1:7410 --json"})
final class StoreStatusCommand implements Callable<Integer> {
    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "How long to wait for the nodes (default: 5).")
    private Duration timeout = Duration.ofSeconds(5);

    @Mixin
    private StoreClientOptions client = new StoreClientOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        StoreConnection.requireWithinADay("--timeout", timeout);
        Map<String, NodeStatus> asked = new LinkedHashMap<>();
        try (StoreConnection connection = client.connect(StoreCommand.DEFAULT_ADDRESS)) {
            connection
                    .members()
                    .current()
                    .forEach(member ->
                            asked.put(member.address(), connection.store().status(member.address(), timeout)));
            asked.values().forEach(Operation::await);
        }
        List<Map<String, Object>> nodes = new ArrayList<>();
        List<String> troubles = new ArrayList<>(asked.isEmpty() ? List.of("the store has no members") : List.of());
        Table table = new Table().row("node", "entries", "held", "memory", "disk", "s3", "state");
        asked.forEach((address, status) -> {
            Map<String, Object> fields = new LinkedHashMap<>(Map.of("address", address));
            Outcome outcome = status.await();
            if (outcome.succeeded()) {
                Map<String, Long> figures = status.figures();
                StoreConnection.TIERS.forEach(tier -> fields.put(tier + "Bytes", 0));
                fields.putAll(figures);
                table.row(
                        address,
                        String.valueOf(figures.get("entries")),
                        String.valueOf(figures.get("heldEntries")),
                        use(figures, "memory"),
                        use(figures, "disk"),
                        use(figures, "s3"),
                        state(figures));
                if (figures.getOrDefault("healthy", 0L) == 0) {
                    troubles.add(address + " is unhealthy; see its log");
                }
            } else {
                fields.put("error", outcome.reason() + ": " + outcome.detail());
                table.row(address, "", "", "", "", "", outcome.reason().name());
                troubles.add(Failure.failed("no answer", outcome).getMessage());
            }
            nodes.add(fields);
        });
        output.print(Map.of("nodes", nodes), table);
        return troubles.isEmpty()
                ? 0
                : output.endWith(Failure.failed(troubles.getFirst()
                        + (troubles.size() > 1 ? " (and " + (troubles.size() - 1) + " more)" : "")));
    }

    private static String use(Map<String, Long> figures, String tier) {
        Long budget = figures.get(tier + "BudgetBytes");
        return budget == null
                ? "-"
                : ByteSize.show(figures.getOrDefault(tier + "Bytes", 0L)) + " of " + ByteSize.show(budget);
    }

    private static String state(Map<String, Long> figures) {
        String skipped = StoreConnection.TIERS.stream()
                .filter(tier -> figures.getOrDefault(tier + "Skipped", 0L) == 1)
                .map(tier -> ", " + tier + " is skipped")
                .collect(Collectors.joining());
        return (figures.getOrDefault("healthy", 0L) == 0
                        ? "UNHEALTHY"
                        : figures.getOrDefault("draining", 0L) == 1 ? "draining" : "serving")
                + skipped;
    }
}
