package io.kvbridge.internal.wire;

/**
 * What a bridge can do beyond the first release's protocol. Each side names its own as a link opens, and uses only
 * those that the other has too. A new kind of frame needs a new capability.
 */
public enum Capability {
    /** A chunk's trailer repeats its position: {@link FrameType#CHECKED_DATA}. */
    CHECKED_CHUNKS(1),
    /** Requests to named services: {@link FrameType#CALL} and {@link FrameType#ABANDON}. */
    SERVICES(2),
    /** A reader can say that it has stopped after its link has gone: {@link FrameType#LINK_END}. */
    LINK_END(4),
    /** A chunk's trailer may leave its confirm for later: {@link ChunkFormat#LENT}. */
    LENT_CHUNKS(8);

    /** Every capability of this version. */
    public static final long ALL = 15;

    private final long bit;

    Capability(long bit) {
        this.bit = bit;
    }

    public boolean isIn(long capabilities) {
        return (capabilities & bit) != 0;
    }
}
