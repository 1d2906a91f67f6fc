package io.kvbridge.spi;

import java.io.IOException;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ScatteringByteChannel;

/** A connected, non-blocking socket. The core watches it and closes it. */
public interface Line extends ScatteringByteChannel, GatheringByteChannel {
    /** Whether the other end has a loopback address, or this end's own. */
    boolean loopback();

    /** Fixes the size of the kernel's send buffer, which otherwise tunes itself. */
    void sendBufferBytes(int bytes) throws IOException;

    /** The socket's file descriptor, for a {@link PageLender}; -1 if its bytes must go through this line, as with TLS. */
    default int descriptor() throws IOException {
        return -1;
    }
}
