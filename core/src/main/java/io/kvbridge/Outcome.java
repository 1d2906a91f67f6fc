package io.kvbridge;

/** How an operation ended. Where the two ends differ, the destination's outcome is the one that counts. Immutable. */
public interface Outcome {
    /** Whether it did all that was asked. For a destination, every byte then arrived and was the granted data. */
    boolean succeeded();

    /** Why it failed; {@link Reason#NONE} if it succeeded. */
    Reason reason();

    /** A sentence for people about the cause, whose wording may change; empty if it succeeded. */
    String detail();

    /**
     * The path that carried the bytes, which begins with the transport's name: {@code tcp}, {@code local/ring},
     * {@code rdma+staged}. Several are joined by commas, and it is {@code none} if none was chosen. For
     * {@link Bridge#copy} it is the device: {@code host}, {@code cuda}.
     */
    String path();

    /** The bytes of the copies that succeeded. */
    long bytes();
}
