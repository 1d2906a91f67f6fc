package io.kvbridge.store;

import io.kvbridge.Operation;

/**
 * The longest prefix of some keys that a store has. It succeeds if every node that was asked answered, however
 * short the prefix is. After a failure the prefix is what the other nodes had.
 */
public interface Prefix extends Operation, AutoCloseable {
    /** How many of the first keys hit; 0 until the operation has settled, and after it was cancelled. */
    int length();

    /** The tokens in those entries. */
    int tokens();

    /**
     * Where the node found the entry at a position below {@link #length}: {@code memory}, {@code disk} or {@code
     * s3}.
     */
    String tier(int position);

    /**
     * Lets the nodes evict the entries again, and returns at once. Call it when every get of them has settled, or to
     * decline them. It cancels a look-up that is still running.
     */
    @Override
    void close();
}
