package io.kvbridge.spi;

import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.View;
import java.io.IOException;

/**
 * Lets a puller's module read from a peer that is no bridge, under the destination's holds and fence. Every
 * bridge is one.
 */
public interface ForeignReads {
    /** The bridge's own puller for a path, started if need be. It may block. */
    Puller puller(String path) throws IOException;

    /**
     * Holds a view as a destination, waits for its gate, registers its pool with the puller, and starts the read. The
     * operation settles only on the read's proof.
     */
    Operation read(String path, Options options, View destination, Read read);

    /** One read. Its methods are called one at a time and in order, on any thread, and must not block. */
    interface Read {
        void start(Runs destination, Puller.Registration registration, Completion completion);

        /** Stops posting, and drains. */
        void cancel();

        /** Stops it by force, because draining has stalled. */
        void force();
    }
}
