package io.kvbridge.examples;

import io.kvbridge.Bridge;
import io.kvbridge.Outcome;
import io.kvbridge.View;
import io.kvbridge.transport.nixl.NixlAgent;
import io.kvbridge.transport.nixl.NixlBlocks;
import io.kvbridge.transport.nixl.NixlPeer;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** The decode side of a connector whose prefill engine speaks plain NIXL. */
final class PlainNixlPeer {
    private final NixlPeer prefill;
    private final long[] layerAddresses;
    private final long blockBytes;

    /** Takes what the prefill engine sent in its handshake. The agent closes with the bridge. */
    PlainNixlPeer(Bridge bridge, byte[] prefillMetadata, long[] layerAddresses, long blockBytes) throws IOException {
        this.layerAddresses = layerAddresses.clone();
        this.blockBytes = blockBytes;
        NixlAgent agent = NixlAgent.start(bridge, "decode-0");
        prefill = agent.connect(prefillMetadata);
    }

    /** Reads one prompt, and tells the engine that it may free the blocks. */
    Outcome load(String requestId, int[] blockIds, View slots) throws IOException {
        NixlBlocks prompt = NixlBlocks.of(layerAddresses, blockBytes, blockBytes, blockIds);
        Outcome outcome = prefill.read(prompt, slots).await();
        prefill.send(requestId.getBytes(StandardCharsets.UTF_8));
        return outcome;
    }
}
