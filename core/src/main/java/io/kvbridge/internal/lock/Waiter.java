package io.kvbridge.internal.lock;

import java.util.function.BooleanSupplier;

/** How a caller waits for the bridge. */
public interface Waiter {
    /**
     * Waits until {@code done}: by serving the connections for a while if it can, and otherwise by {@code block}.
     */
    void await(BooleanSupplier done, Runnable block);
}
