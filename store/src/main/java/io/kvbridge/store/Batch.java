package io.kvbridge.store;

import io.kvbridge.Operation;

/**
 * A get or a put of several entries. It succeeds if every one did. One that fails leaves the others running, so
 * after an early {@link #verdict} wait for settlement before you ask which.
 */
public interface Batch extends Operation {
    /**
     * Once the batch has settled: whether the entry at this position among the keys arrived whole. For a put:
     * whether this caller's part is done, because it was stored or was not needed.
     */
    boolean done(int position);

    /** How many of the first keys are {@link #done}. */
    int leading();
}
