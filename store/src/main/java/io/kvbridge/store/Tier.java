package io.kvbridge.store;

/**
 * An open tier below a node's memory, such as a disk or a bucket. Only kvbridge's own modules make one. The node
 * that is given a tier closes it.
 */
public interface Tier extends AutoCloseable {
    /** {@code disk} or {@code s3}. */
    String name();

    /**
     * Stops the tier's threads and lets go of its files. It returns within a few seconds, even if the device hangs.
     */
    @Override
    void close();
}
