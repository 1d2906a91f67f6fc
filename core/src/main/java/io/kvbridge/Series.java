package io.kvbridge;

import java.time.Duration;
import java.util.SortedMap;

/** The operations of one kind that have settled with one peer, path and reason. Its numbers are live, and only rise. */
public interface Series {
    /**
     * {@code read-grant}, {@code write-grant}, {@code read-transfer}, {@code write-transfer}, {@code read-copy},
     * {@code write-copy}, {@code local-copy}, {@code foreign-read}, {@code request} or {@code retirement}. Expect more.
     */
    String operation();

    /**
     * The owner's address; for a grant the holder's host, or {@code several}; {@code none} if there was no peer. Past
     * the limit on series it is {@code other}, and so is the path.
     */
    String peer();

    /** As {@link Outcome#path}. */
    String path();

    /** As {@link Outcome#reason}. */
    Reason reason();

    /** How many operations have settled. */
    long count();

    /** The sum of {@link Outcome#bytes}. A transfer's bytes are counted for its copies too. */
    long bytes();

    /** The sum of the times from start to settlement. */
    Duration totalLatency();

    /** How many settled within each bound, from 10 µs to 100 s. The rest of the {@link #count} took longer. */
    SortedMap<Duration, Long> histogram();
}
