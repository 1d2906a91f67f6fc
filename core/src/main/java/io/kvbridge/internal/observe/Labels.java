package io.kvbridge.internal.observe;

import io.kvbridge.Reason;

/** What tells one series from another. */
public record Labels(String operation, String peer, String path, Reason reason) {
    public static final String NO_PEER = "none";
    public static final String SEVERAL_PEERS = "several";
    private static final String OTHER = "other";

    Labels overflowing() {
        return new Labels(operation, OTHER, OTHER, reason);
    }

    boolean namesAPeer() {
        return !peer.equals(NO_PEER) && !peer.equals(SEVERAL_PEERS) && !peer.equals(OTHER);
    }
}
