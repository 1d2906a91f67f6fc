package io.kvbridge.internal.net;

/** A channel that a loop watches. Only the thread that is driving the loop calls it. */
interface Watched {
    /** Does what the channel is ready for. It never throws, and returns whether any byte moved. */
    boolean service(IoLoop driver, int readyOps, long nowNanos);

    /** Starts to close the channel, because the bridge is closing or has stopped. */
    void disconnect();
}
