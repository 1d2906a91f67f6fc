package io.kvbridge;

/** A handler that a bridge offers to its peers under a name; see {@link Bridge#serve}. */
public interface Service extends AutoCloseable {
    /** Refuses later requests, and frees the name. Those that the handler already has may still be answered. */
    @Override
    void close();
}
