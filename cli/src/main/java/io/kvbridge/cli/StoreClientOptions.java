package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.peer.SecondProcess;
import io.kvbridge.cli.store.StoreConnection;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.store.Members;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;

/** The options of every command that is a client of the store. */
final class StoreClientOptions {
    @Mixin
    private StoreMembersOptions members = new StoreMembersOptions();

    @Mixin
    private BridgeOptions bridge = new BridgeOptions();

    /** Connects to the nodes that the options name, or else to the one at an address. */
    StoreConnection connect(String otherwise) {
        boolean simulated = bridge.requireTransport();
        try {
            return connect(
                    members.open().orElseGet(() -> Members.of(otherwise)), BridgeOptions.secret(), null, simulated);
        } catch (IllegalArgumentException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
    }

    /** Connects to the nodes that the options name, or else starts one. */
    StoreConnection connectOrStart(StoreNodeOptions node, long defaultMemoryBytes, boolean verbose) {
        boolean simulated = bridge.requireTransport();
        Optional<Members> named = members.open();
        if (named.isPresent()) {
            Failure.require(
                    node.arguments().isEmpty(),
                    "--memory and the other options of a node are for the one that this command starts when it is given no nodes");
            return connect(named.get(), BridgeOptions.secret(), null, simulated);
        }
        // The node needs a secret too. Otherwise any user of this machine could be its client.
        String secret = BridgeOptions.secret().orElseGet(() -> UUID.randomUUID().toString());
        SecondProcess own = SecondProcess.start(JvmCommand.of(Main.class)
                .environment(Map.of(BridgeOptions.SECRET_VARIABLE, secret))
                .arguments(List.of(
                        "store",
                        "serve",
                        "--listen=127.0.0.1:0",
                        ServeCommand.SECOND_PROCESS,
                        "--memory=" + defaultMemoryBytes))
                .arguments(node.arguments())
                .arguments(bridge.arguments())
                .arguments(verbose ? List.of("--verbose") : List.of()));
        try {
            return connect(Members.of(own.address()), Optional.of(secret), own.child(), simulated);
        } catch (RuntimeException e) {
            own.child().kill();
            throw e;
        }
    }

    private StoreConnection connect(Members nodes, Optional<String> secret, @Nullable ChildJvm own, boolean simulated) {
        return new StoreConnection(
                new LocalBridge(secret.map(bridge.settings()::secret).orElseGet(bridge::settings)),
                nodes,
                own,
                simulated);
    }
}
