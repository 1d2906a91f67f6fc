package io.kvbridge.cli.peer;

import io.kvbridge.cli.memory.LocalBridge;

/** What a client asks a server to set up. It comes off the wire, so its constructor checks every field. */
public interface Job {
    /** The most that {@link #start} allocates for pools. */
    long memoryBytes();

    /** The most Java heap that the job's bookkeeping takes, the bridge's included. */
    long heapBytes();

    /** Allocates the server's side. If it throws, it leaves nothing allocated. */
    RunningJob start(LocalBridge node);
}
