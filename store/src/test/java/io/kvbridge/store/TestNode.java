package io.kvbridge.store;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.time.Duration;

/** A node on loopback, in this JVM. */
final class TestNode implements AutoCloseable {
    final Bridge bridge;
    final StoreNode node;
    final String address;

    TestNode(NodeSettings settings) {
        this(settings, "127.0.0.1:0");
    }

    TestNode(NodeSettings settings, String listen) {
        bridge = TestClient.start(Settings.defaults().listen(listen).grace(Duration.ofMillis(50)));
        node = StoreNode.start(bridge, settings);
        address = bridge.address().orElseThrow();
    }

    static TestNode withRoomFor(int entries) {
        return new TestNode(room(entries));
    }

    static NodeSettings room(int entries) {
        return NodeSettings.memory((long) entries * TestClient.ENTRY_BYTES);
    }

    long figure(String name) {
        return node.figures().get(name);
    }

    void awaitFigure(String name, long value) {
        TestClient.eventually(() -> figure(name) == value, () -> name + " is not " + value + " in " + node.figures());
    }

    @Override
    public void close() {
        node.close();
        bridge.close();
    }
}
