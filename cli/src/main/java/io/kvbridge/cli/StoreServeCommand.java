package io.kvbridge.cli;

import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.peer.SecondProcess;
import io.kvbridge.cli.store.MetricsServer;
import io.kvbridge.cli.store.StoreConnection;
import io.kvbridge.store.Members;
import io.kvbridge.store.NodeSettings;
import io.kvbridge.store.StoreNode;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "serve",
        description = {
            "Be a node of the store, until stopped.",
            "On SIGTERM it writes what it can to its lower tiers, and exits 0."
        },
        footer = {
            "  kvbridge store serve",
            "  kvbridge store serve --memory 64GiB --disk /var/cache/kv --disk-bytes 2TB --metrics 127.0.0.1:9410",
            "  KVBRIDGE_SECRET=... kvbridge store serve --listen 0.0.0.0:7410 --advertise store-0:7410"
        })
final class StoreServeCommand implements Callable<Integer> {
    @Mixin
    private ListenOptions listening = new ListenOptions(StoreCommand.DEFAULT_ADDRESS);

    @Mixin
    private StoreNodeOptions keeping = new StoreNodeOptions();

    @Mixin
    private StoreMembersOptions members = new StoreMembersOptions();

    @Option(
            names = "--metrics",
            paramLabel = "ADDRESS",
            description = "Serve Prometheus metrics at /metrics, and a health check at /health.")
    private @Nullable String metricsAddress;

    @Option(
            names = "--stop-timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "How long to write to the lower tiers when stopped (default: 20).")
    private Duration stopTimeout = Duration.ofSeconds(20);

    @Option(names = ServeCommand.SECOND_PROCESS, hidden = true)
    private boolean secondProcess;

    @Mixin
    private BridgeOptions bridge = new BridgeOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws InterruptedException {
        if (!secondProcess) {
            bridge.requireTransport();
            Logging.showEvents();
        }
        StoreConnection.requireWithinADay("--stop-timeout", stopTimeout);
        try (LocalBridge local = listening.start(bridge.settings(), LocalBridge::new);
                MetricsServer metrics = metricsAddress == null ? null : new MetricsServer(metricsAddress);
                Members store = members.open().orElse(null)) {
            NodeSettings settings = keeping.open(LocalBridge.hostBytes() / 4);
            StoreNode node = StoreNode.start(local.bridge(), store == null ? settings : settings.members(store));
            Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(node, local), "kvbridge-shutdown"));
            String address = local.bridge().address().orElseThrow();
            Map<String, String> fields = new LinkedHashMap<>(Map.of("address", address));
            Table table = new Table().row(SecondProcess.READY + address);
            if (metrics != null) {
                fields.put("metrics", metrics.serve(node, local.bridge()));
                table.row("metrics at " + fields.get("metrics"));
            }
            output.print(fields, table);
            new CountDownLatch(1).await();
        }
        return 0;
    }

    private void stop(StoreNode node, LocalBridge local) {
        try (local;
                node) {
            if (!node.flush(stopTimeout)) {
                output.warn("not every entry reached the lower tiers within --stop-timeout; those will miss");
            }
        } finally {
            // A JVM that a signal stops would exit 143, which supervisors take for a failure.
            Runtime.getRuntime().halt(0);
        }
    }
}
