package io.kvbridge.internal.io;

import io.kvbridge.spi.Line;

/**
 * A line that one of the platform's loops watches, calling {@link Connection#service} whenever there may be
 * work.
 */
public interface Socket extends Line {
    /**
     * Asks for a call of {@link Connection#service} soon. Any thread may call; it needs no heap, and never throws.
     */
    void poke();

    /** Whether the calling thread is in the middle of a turn of this socket's loop. */
    boolean servedByCaller();

    /** Hands the socket to a loop for bulk data, if there is one, after the current call of {@code service}. */
    void moveToBulk();

    /** The buffers of its loop. */
    Buffers buffers();

    /** The other end, for messages. */
    String remote();
}
