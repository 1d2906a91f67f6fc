package io.kvbridge.cli.handoff;

import java.util.Locale;

/** What {@code --fault} does to a request. */
public enum Fault {
    /** This process cancels it. */
    CANCEL,
    /** This process's deadline for it passes. */
    TIMEOUT,
    /** The second process stops, and wakes only after this one has reused the blocks. */
    FREEZE,
    /** The second process is killed, and another is started. */
    KILL;

    public boolean needsOwnPeer() {
        return this == FREEZE || this == KILL;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
