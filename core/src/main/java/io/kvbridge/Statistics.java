package io.kvbridge;

import java.time.Duration;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Consumer;

/**
 * What a bridge has counted and measured since it started. It is live, and stays readable after the bridge
 * closes.
 */
public interface Statistics {
    /** Every series so far, oldest first. There are at most a few thousand. */
    List<Series> series();

    /**
     * Gives the watcher every series so far, and each new one for as long as the bridge lives, on the callback
     * executor.
     */
    void watch(Consumer<Series> watcher);

    /**
     * The recent rate of this bridge's reads from, and writes to, the owner at an address, while any was moving bytes.
     * A GB is 10^9 bytes. It is empty until a copy of 256 KiB or more has succeeded, and again once the link is lost.
     */
    OptionalDouble gbPerSecond(String address);

    /** How often the bridge's one lock was taken. A copy takes it a few times, whatever its size. */
    long lockAcquisitions();

    /** For how long in all the lock was held. */
    Duration lockHeld();

    /** How often a thread found the lock taken. */
    long lockWaits();

    /** For how long in all threads have waited for the lock. */
    Duration lockWaited();
}
