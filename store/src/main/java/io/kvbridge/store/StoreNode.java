package io.kvbridge.store;

import io.kvbridge.Bridge;
import io.kvbridge.store.internal.client.Cluster;
import io.kvbridge.store.internal.memory.Cache;
import io.kvbridge.store.internal.node.Node;
import io.kvbridge.store.spi.TierDriver;
import java.time.Duration;
import java.util.List;
import java.util.SortedMap;

/**
 * A node of a store, within this JVM. {@code kvbridge store serve} runs one in a process of its own. Any thread
 * may call.
 */
public final class StoreNode implements AutoCloseable {
    private final Node node;

    private StoreNode(Node node) {
        this.node = node;
    }

    /**
     * Serves on a bridge, at its address. The caller closes the bridge, after the node.
     *
     * @throws IllegalStateException if the bridge does not listen, or has a node already
     */
    public static StoreNode start(Bridge bridge, NodeSettings settings) {
        List<TierDriver> tiers =
                settings.tiers.stream().map(TierDriver.class::cast).toList();
        return new StoreNode(
                Node.start(bridge, new Cache(bridge, settings.memoryBytes, settings.limits), tiers, settings.members));
    }

    /**
     * How things stand, and what has happened, by the names in {@code docs/store.md}. A name that ends in {@code
     * Total} only rises. Expect more names.
     */
    public SortedMap<String, Long> figures() {
        return node.figures();
    }

    /**
     * Writes to the lower tiers what they lack, most valuable first, and waits for that.
     *
     * @return false if the time ran out, or a tier did not take everything
     */
    public boolean flush(Duration timeout) {
        return node.flush(Cluster.checked(timeout, "a timeout"));
    }

    /**
     * Refuses puts from now on, and moves the entries in memory and on disk to their next owners, most valuable
     * first. It serves look-ups and gets meanwhile. Once all have moved, the node leaves its members.
     *
     * @return false if the time ran out, or some entries could not be moved
     * @throws IllegalStateException if the node knows no other member, or is draining already
     */
    public boolean drain(Duration timeout) {
        return node.drain(List.of(), Cluster.checked(timeout, "a timeout"));
    }

    /** Stops serving, leaves the members, closes the tiers, and frees the memory. It does not {@link #flush}. */
    @Override
    public void close() {
        node.close();
    }
}
