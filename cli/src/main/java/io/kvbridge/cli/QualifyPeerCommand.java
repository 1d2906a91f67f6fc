package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.console.Table;
import io.kvbridge.cli.peer.SecondProcess;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.worker.PeerNode;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "qualify-peer",
        description = {
            "Be the second node for 'qualify --peer', or a node for 'qualify-fleet', until stopped.",
            "All nodes need the same bundle, the same profile and the same KVBRIDGE_SECRET."
        },
        footer = "  KVBRIDGE_SECRET=... kvbridge qualify-peer --profile b200-rdma --listen node-8:7400")
final class QualifyPeerCommand implements Callable<Integer> {
    @Mixin
    private ProfileOption profileOption = new ProfileOption();

    @Option(
            names = "--listen",
            required = true,
            paramLabel = "ADDRESS",
            description = "HOST:PORT or [IPV6]:PORT; port 0 picks one.")
    private String listen = "";

    @Option(
            names = "--advertise",
            paramLabel = "ADDRESS",
            description = "The address at which the other node reaches this one, if --listen is a wildcard.")
    private @Nullable String advertise;

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws InterruptedException {
        Profile profile = profileOption.read();
        Failure.require(
                profile.needsPeer(),
                "the profile " + profile.name() + " has no use for a second node; " + ProfileOption.FOR_TWO_NODES);
        PeerNode node;
        try {
            node = new PeerNode(profile, listen, advertise, Main.class);
        } catch (IOException | IllegalArgumentException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
        Runtime.getRuntime().addShutdownHook(new Thread(node::close, "kvbridge-shutdown"));
        output.print(Map.of("address", node.address()), new Table().row(SecondProcess.READY + node.address()));
        new CountDownLatch(1).await();
        return 0;
    }
}
