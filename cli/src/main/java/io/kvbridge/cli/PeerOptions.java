package io.kvbridge.cli;

import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Choice;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.memory.Placement;
import io.kvbridge.cli.peer.PeerConnection;
import io.kvbridge.cli.peer.SecondProcess;
import io.kvbridge.conformance.JvmCommand;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that {@code handoff} and {@code bench} share: the peer, the transport and the pools. */
final class PeerOptions {
    @Mixin
    private BridgeOptions bridge = new BridgeOptions();

    @Option(
            names = "--mode",
            paramLabel = "MODE",
            converter = Mode.class,
            description = "read (default): this process reads from the peer. write: it pushes to the peer.")
    private String mode = "read";

    @Option(
            names = "--device",
            paramLabel = "KIND",
            converter = Device.class,
            description = "Where the pools lie: host (default), cuda or level-zero.")
    private String device = Placement.HOST.kind();

    @Option(names = "--gpu-index", paramLabel = "N", description = "Which GPU to use (default: 0).")
    private int gpuIndex;

    @Option(
            names = "--peer",
            paramLabel = "ADDRESS",
            description = "A running 'kvbridge serve' (default: start a second process).")
    private @Nullable String peer;

    @Option(
            names = "--peer-device",
            paramLabel = "KIND",
            converter = Device.class,
            description = "Where the peer's pools lie (default: as --device).")
    private @Nullable String peerDevice;

    @Option(
            names = "--peer-gpu-index",
            paramLabel = "N",
            description = "Which GPU the peer uses (default: as --gpu-index).")
    private @Nullable Integer peerGpuIndex;

    @Option(
            names = "--pool-bytes",
            paramLabel = "SIZE",
            converter = ByteSize.class,
            description = "Memory for blocks on each side (default: 1GiB).")
    private long poolBytes = 1 << 30;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "The time limit for connecting, and for each request or copy (default: 30).")
    private Duration timeout = Duration.ofSeconds(30);

    String mode() {
        return mode;
    }

    boolean writes() {
        return mode.equals("write");
    }

    boolean startsItsOwnPeer() {
        return peer == null;
    }

    long poolBytes() {
        return poolBytes;
    }

    Duration timeout() {
        return timeout;
    }

    Placement placement() {
        return new Placement(device, gpuIndex);
    }

    Placement peerPlacement() {
        return new Placement(
                Objects.requireNonNullElse(peerDevice, device), Objects.requireNonNullElse(peerGpuIndex, gpuIndex));
    }

    /** A result's path, with the mode and the kinds of memory. */
    String describe(String path, boolean simulated) {
        String memory =
                placement().kind() + (peerDevice == null || peerDevice.equals(device) ? "" : " and " + peerDevice);
        return path + " (" + mode + ", " + memory + " memory" + (simulated ? ", simulated)" : ")");
    }

    /** Checks that what was asked for is here, then starts or reaches the peer. */
    PeerConnection open(long bytesPerSide, boolean verbose) {
        int sidesOnHost = (placement().onHost() ? 1 : 0)
                + (peer == null && peerPlacement().onHost() ? 1 : 0);
        Failure.require(
                sidesOnHost * bytesPerSide <= LocalBridge.hostBytes(),
                "the pools need " + ByteSize.show(sidesOnHost * bytesPerSide) + ", and this machine has "
                        + ByteSize.show(LocalBridge.hostBytes()) + "; lower --pool-bytes");
        boolean simulated = bridge.requireTransport();
        // The second process needs a secret too. Otherwise any user of this machine could be its client.
        Optional<String> secret = BridgeOptions.secret()
                .or(() -> peer == null ? Optional.of(UUID.randomUUID().toString()) : Optional.empty());
        LocalBridge node = new LocalBridge(secret.map(bridge.settings()::secret).orElseGet(bridge::settings));
        try {
            simulated |= node.simulated(placement());
            if (peer != null) {
                return PeerConnection.to(node, peer, timeout, simulated);
            }
            return PeerConnection.toSecondProcess(
                    node, () -> startSecondProcess(secret.orElseThrow(), verbose), timeout, simulated);
        } catch (RuntimeException e) {
            node.close();
            throw e;
        }
    }

    private SecondProcess startSecondProcess(String secret, boolean verbose) {
        return SecondProcess.start(JvmCommand.of(Main.class)
                .environment(Map.of(BridgeOptions.SECRET_VARIABLE, secret))
                .arguments(List.of("serve", "--listen=127.0.0.1:0", ServeCommand.SECOND_PROCESS))
                .arguments(bridge.arguments())
                .arguments(verbose ? List.of("--verbose") : List.of()));
    }

    static final class Mode extends Choice {
        Mode() {
            super(List.of("read", "write"));
        }
    }

    static final class Device extends Choice {
        Device() {
            super(Placement.KINDS);
        }
    }
}
