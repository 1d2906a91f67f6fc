package io.kvbridge.store.etcd;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The times of the protocol, which tests shorten.
 *
 * @param request how long an endpoint has to answer
 * @param lease how long etcd keeps a silent node. It is renewed three times as often
 * @param grace how long a node whose key vanished without a goodbye still counts. An etcd that wakes from a
 *     pause or has lost its data drops every key, and the nodes are back within this time
 * @param watch how long a watch may be quiet. A dead connection looks just like a quiet one, so it is made anew
 */
record Timing(Duration request, Duration lease, Duration grace, Duration watch) {
    static final Timing USUAL =
            new Timing(Duration.ofSeconds(3), Duration.ofSeconds(10), Duration.ofSeconds(10), Duration.ofSeconds(30));

    Duration renewal() {
        return lease.dividedBy(3);
    }

    /** The wait after so many failures in a row, which grows from a tenth of the lease to the whole. */
    Duration retry(int failures) {
        return spread(lease.dividedBy(10).multipliedBy(Math.min(failures, 10)));
    }

    /** From half to one and a half times as long, so that thousands of clients do not act at once. */
    static Duration spread(Duration time) {
        return Duration.ofNanos(
                (long) (time.toNanos() * ThreadLocalRandom.current().nextDouble(0.5, 1.5)));
    }
}
