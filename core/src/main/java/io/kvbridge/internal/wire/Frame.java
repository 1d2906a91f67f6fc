package io.kvbridge.internal.wire;

/**
 * One message between two bridges. Each kind is a record that writes and reads its own fields. Frames are immutable, so
 * a step can queue one, and an I/O thread can encode it later without the lock.
 *
 * <p>The holder is the side that has a ticket and dials. The owner is the side that listens.
 */
public sealed interface Frame permits LinkFrame, RouteFrame, TransferFrame, AttemptFrame, RequestFrame {
    /** The body's length in 4 bytes, then the type in 1. */
    int HEADER_BYTES = Integer.BYTES + 1;

    FrameType type();

    void write(FieldWriter out);

    /** About how many bytes its fields of unbounded size take. Queues count these. */
    default int bulkBytes() {
        return 0;
    }
}
