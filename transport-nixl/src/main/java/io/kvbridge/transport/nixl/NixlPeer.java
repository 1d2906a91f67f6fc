package io.kvbridge.transport.nixl;

import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.View;
import java.io.IOException;

/** One incarnation of a plain NIXL agent. Any thread may call. See {@link NixlAgent} for what is promised. */
public interface NixlPeer extends AutoCloseable {
    /** The name in its metadata. */
    String name();

    /**
     * Reads the peer's memory into a view, which stays held until the operation has settled. After a failure the view's
     * bytes are undefined. Memory that the peer's metadata does not cover, and a closed peer, are failures.
     *
     * @throws IllegalArgumentException if the two differ in size or shape
     * @throws io.kvbridge.ConflictException if the view overlaps an unsettled access
     */
    Operation read(NixlBlocks source, Options options, View destination);

    /** As {@link #read(NixlBlocks, Options, View)}, with the default options. */
    default Operation read(NixlBlocks source, View destination) {
        return read(source, Options.defaults(), destination);
    }

    /**
     * Queues a notification of up to 64 KiB; NIXL does not say whether it arrives. It is not ordered with reads, so tell
     * a peer that it may free its blocks only once the read has settled.
     *
     * @throws IOException if the peer is closed, or NIXL knows that it is gone
     */
    void send(byte[] message) throws IOException;

    /** Fails the reads in flight, which then settle as usual, and drops the peer's metadata. */
    @Override
    void close();
}
