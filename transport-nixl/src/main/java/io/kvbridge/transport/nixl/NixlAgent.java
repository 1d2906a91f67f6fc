package io.kvbridge.transport.nixl;

import io.kvbridge.Bridge;
import io.kvbridge.transport.nixl.internal.PlainAgent;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/**
 * Talks to plain NIXL agents: engines that have never heard of kvbridge. Any thread may call.
 *
 * <p><b>Only half of the promise holds.</b> A read holds its destination like any transfer, and once it has settled
 * nothing can write there any more. But a plain peer neither admits nor confirms. Success says that NIXL reported every
 * byte read from the addresses given; it does not say that the peer still held the right data there. That is for the
 * engine's own protocol to ensure.
 *
 * {@snippet :
 * try (NixlAgent agent = NixlAgent.start(bridge, "decode-0")) {
 *     NixlPeer prefill = agent.connect(prefillMetadata);
 *     NixlBlocks prompt = NixlBlocks.of(layerAddresses, blockBytes, blockBytes, blockIds);
 *     if (prefill.read(prompt, slots.view()).await().succeeded()) {
 *         prefill.send(requestId);
 *     }
 * }
 * }
 */
public interface NixlAgent extends AutoCloseable {
    /**
     * Starts an agent with the bridge's {@code nixl.*} options. It closes with the bridge at the latest.
     *
     * @param name what peers see as the sender of notifications, and address theirs to; unique among them
     * @throws io.kvbridge.UnavailableException if there is no usable NIXL, or the bridge's settings leave the path out
     */
    static NixlAgent start(Bridge bridge, String name) throws IOException {
        return PlainAgent.start(bridge, name);
    }

    String name();

    /** What a peer loads in order to notify this agent. It holds no key, so it opens none of the bridge's memory. */
    byte[] metadata();

    /**
     * Loads a peer's metadata, which came on a channel that the caller trusts: NIXL does not check all of it. An earlier
     * peer of the same name is closed, so call this again when a peer has restarted or has registered more memory.
     *
     * @throws IOException if it is not NIXL metadata, is over 64 MiB, or no allowed route reaches the peer
     */
    NixlPeer connect(byte[] peerMetadata) throws IOException;

    /**
     * Takes the next notification, from any agent that has loaded {@link #metadata}. Each sender's come in order. NIXL
     * queues them without limit until they are taken.
     *
     * @return empty if none came within the timeout, which may be zero
     * @throws IOException if the agent is closed
     */
    Optional<NixlNotification> receive(Duration timeout) throws IOException, InterruptedException;

    /** Closes every peer. Notifications that are still on their way, in either direction, are lost. */
    @Override
    void close();
}
