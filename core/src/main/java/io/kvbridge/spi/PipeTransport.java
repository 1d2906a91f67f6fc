package io.kvbridge.spi;

import java.io.IOException;

/** A path whose bytes both ends' own threads move. The core dials and authenticates a line for each pipe. */
public non-sealed interface PipeTransport extends Transport {
    /**
     * Makes one end of a pipe, without blocking.
     *
     * @param bulk whether it carries large copies, rather than requests and small ones
     */
    Pipe open(Line line, boolean dialer, boolean bulk) throws IOException;

    /** False if the bytes bypass the line, so that a peer's other addresses would add nothing. */
    default boolean usesNetwork() {
        return true;
    }

    /** How many bulk pipes to open to a peer when the bridge would like this many. */
    default int bulkPipes(int wanted) {
        return wanted;
    }
}
