package io.kvbridge;

/** How an operation ended. Where the two ends differ, the destination's outcome is the one that counts. */
public interface Outcome {
    boolean succeeded();

    /** Why it failed; {@link Reason#NONE} if it succeeded. */
    Reason reason();

    /** A sentence for people about the cause; empty if it succeeded. */
    String detail();

    /**
     * The path that carried the bytes, which begins with the transport's name: {@code tcp}, {@code local/ring},
     * {@code rdma+staged}. Several are joined by commas, and it is {@code none} if none was chosen.
     */
    String path();

    /** The bytes of the copies that succeeded. */
    long bytes();
}
