package io.kvbridge;

import io.kvbridge.internal.value.GrantTicket;

/**
 * A grant as a short string, for the engine to carry on its own channel. It is a secret: {@code toString} hides it.
 * Immutable.
 */
public interface Ticket {
    /**
     * Reads what {@link #encode} wrote, in this or an earlier release.
     *
     * @throws IllegalArgumentException naming the cause, but never the text
     */
    static Ticket decode(String text) {
        return GrantTicket.parse(text);
    }

    /** The text to send, in URL-safe ASCII. Keep it out of logs. */
    String encode();

    /** Where the owner listens. */
    String address();

    /** True for a write grant, false for a read grant. */
    boolean writable();

    /** How many views the grant has. */
    int partCount();

    /** The whole of one of the grant's views. */
    Part part(int index);
}
