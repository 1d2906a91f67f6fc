package io.kvbridge.embed;

import io.kvbridge.Gate;
import java.util.concurrent.CompletableFuture;

/** A gate that the host opens or fails. */
record HostGate(CompletableFuture<Boolean> opened) {
    /** The gate behind a handle of either kind: the host's own, or a GPU's. */
    static Gate gate(long handle) {
        return Handles.get(handle, Object.class) instanceof HostGate host
                ? Gate.of(host.opened)
                : Handles.get(handle, Gate.class);
    }
}
