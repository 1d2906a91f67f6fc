package io.kvbridge.internal.io;

import io.kvbridge.spi.Line;

/** A line that a platform watches, calling {@link Connection#service} whenever there may be work. */
public interface Socket extends Line {
    /** Asks for a call of {@link Connection#service} soon. */
    void poke();

    /** Hands the socket to a thread for bulk data, if there is one. */
    void moveToBulk();

    /** The other end, for messages. */
    String remote();
}
