package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.store.DiskTier;
import io.kvbridge.store.NodeSettings;
import io.kvbridge.store.StoreNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * The store's node for the store cases. It prints its address, and flushes to its disk for each line of its
 * input.
 */
public final class StoreProcess {

    /**
     * How it starts.
     *
     * @param disk the folder of its disk tier; empty for none
     */
    public record Setup(Suite suite, long bytes, String disk, boolean ioUring, long timeoutMillis) {}

    /** Where it listens, or else why it could not start. */
    public record Started(String address, String problem) {}

    private StoreProcess() {}

    public static void main(String[] arguments) throws IOException {
        BufferedReader orders = TalkingChild.orders();
        Setup setup = Json.MAPPER.readValue(orders.readLine(), Setup.class);
        NodeSettings settings = NodeSettings.memory(setup.bytes());
        try {
            if (!setup.disk().isEmpty()) {
                settings = settings.tier(DiskTier.in(List.of(Path.of(setup.disk())), setup.bytes())
                        .ioUring(setup.ioUring())
                        .open());
            }
        } catch (IOException e) {
            TalkingChild.answer(new Started("", String.valueOf(e.getMessage())));
            return;
        }
        try (Bridge bridge = Bridge.start(Probe.forSuite(
                        Settings.defaults().listen("127.0.0.1:0").secret(PeerNode.secret()), setup.suite()));
                StoreNode node = StoreNode.start(bridge, settings)) {
            TalkingChild.answer(new Started(bridge.address().orElseThrow(), ""));
            while (orders.readLine() != null) {
                TalkingChild.answer(node.flush(Duration.ofMillis(setup.timeoutMillis())));
            }
        }
    }
}
