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
    /**
     * Every series, oldest first. There are at most a few thousand. Those of a peer that has left expire after 10 to 20
     * minutes; the option {@code series-expiry-millis} changes that.
     */
    List<Series> series();

    /**
     * Gives the watcher every series so far, and each new one for as long as the bridge lives, on the callback
     * executor.
     */
    void watch(Consumer<Series> watcher);

    /** Tells the listener of every series so far, and of what happens from now on, for as long as the bridge lives. */
    void listen(Listener listener);

    /** How many operations have not settled. A transfer and each of its copies count separately. */
    int operationsInFlight();

    /** The age of the oldest unsettled operation that holds blocks; zero if there is none. An open lease is not one. */
    Duration oldestHold();

    /** How many blocks, of all pools, cannot be reused because there is no proof that a transfer has stopped. */
    long quarantinedBlocks();

    /** How many links to and from peers are open or being opened. */
    int links();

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

    /**
     * Hears of series and of single operations, as a histogram needs. Calls come on the callback executor, one at a time
     * and in order, up to a tenth of a second late. If a listener falls 65,536 operations behind, it misses some calls of
     * {@link #settled}, but never one of the others.
     */
    interface Listener {
        /** The series exists. */
        default void added(Series series) {}

        /** An operation of the series has settled, this many nanoseconds after it started. */
        default void settled(Series series, long nanos) {}

        /** The series will not change again. If its peer comes back, a new series counts from zero. */
        default void expired(Series series) {}
    }
}
