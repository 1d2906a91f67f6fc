package io.kvbridge.cli;

import io.kvbridge.cli.bench.BenchJob;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.handoff.HandoffJob;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.peer.Job;
import io.kvbridge.cli.peer.MemoryBudget;
import io.kvbridge.cli.peer.SecondProcess;
import io.kvbridge.cli.peer.Server;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "serve",
        description = {
            "Be the other side for 'handoff --peer' and 'bench --peer', until stopped.",
            "Beyond loopback it needs a shared secret in KVBRIDGE_SECRET, on both sides."
        },
        footer = {
            "  kvbridge serve --listen 127.0.0.1:0",
            "  KVBRIDGE_SECRET=... kvbridge serve --listen 0.0.0.0:7400 --advertise prefill-0:7400"
        })
final class ServeCommand implements Callable<Integer> {
    static final String SECOND_PROCESS = "--second-process";
    static final Map<String, Class<? extends Job>> JOBS =
            Map.of(BenchJob.KIND, BenchJob.class, HandoffJob.KIND, HandoffJob.class);

    @Mixin
    private ListenOptions listening = new ListenOptions("127.0.0.1:7400");

    @Option(
            names = "--max-bytes",
            paramLabel = "SIZE",
            converter = ByteSize.class,
            description = "The most memory that all clients together may hold (default: half of this machine's).")
    private @Nullable Long maxBytes;

    @Option(names = SECOND_PROCESS, hidden = true)
    private boolean secondProcess;

    @Mixin
    private BridgeOptions bridge = new BridgeOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws InterruptedException {
        Server server;
        if (secondProcess) {
            // The only client is the parent process. It has checked the transport and the sizes, and ends this process.
            server = listen(Long.MAX_VALUE);
        } else {
            bridge.requireTransport();
            server = listen(Objects.requireNonNullElse(maxBytes, LocalBridge.hostBytes() / 2));
            Logging.showEvents();
            Runtime.getRuntime().addShutdownHook(new Thread(server::close, "kvbridge-shutdown"));
        }
        server.watchClients();
        output.print(Map.of("address", server.address()), new Table().row(SecondProcess.READY + server.address()));
        new CountDownLatch(1).await();
        return 0;
    }

    private Server listen(long limit) {
        return listening.start(bridge.settings(), settings -> new Server(settings, JOBS, new MemoryBudget(limit)));
    }
}
