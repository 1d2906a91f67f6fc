package io.kvbridge.internal.io;

import io.kvbridge.internal.wire.Frame;

/** Where steps put frames for a peer. */
public interface FrameSink {
    /** Queues a frame, and writes it as soon as the lock is free. Nothing is written to an unproven peer. */
    void send(Frame frame);

    /** Queues a frame for the loop's next turn, in which it shares a system call with others. */
    void sendBatched(Frame frame);

    /** Whether so much is queued that new work should wait. After true, the link hears when there is room. */
    boolean congested();

    long queuedBytes();
}
