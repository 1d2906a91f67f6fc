package io.kvbridge.transport.rdma;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.concurrent.TimeUnit;

/**
 * How connecting each pair of rails has gone before. One that once answered, and falls silent while its ports stay up, is
 * worth trying again. One that never answered is probably not wired.
 */
final class RailPairHistory {
    private static final int MAX_PAIRS = 1 << 16;
    private static final long FAILURE_MEMORY_NANOS = TimeUnit.MINUTES.toNanos(10);

    private final LinkedHashSet<String> answered = new LinkedHashSet<>();
    private final LinkedHashMap<String, Long> failedAtNanos = new LinkedHashMap<>();

    synchronized void answered(RailAddress ours, RailAddress theirs) {
        answered.addLast(name(ours, theirs));
        if (answered.size() > MAX_PAIRS) {
            answered.removeFirst();
        }
    }

    synchronized boolean everAnswered(RailAddress ours, RailAddress theirs) {
        return answered.contains(name(ours, theirs));
    }

    synchronized void failedToConnect(RailAddress ours, RailAddress theirs) {
        failedAtNanos.putLast(name(ours, theirs), System.nanoTime());
        if (failedAtNanos.size() > MAX_PAIRS) {
            failedAtNanos.pollFirstEntry();
        }
    }

    /** Whether it has lately failed to connect, and has never answered. */
    synchronized boolean seemsUnwired(RailAddress ours, RailAddress theirs) {
        Long failed = failedAtNanos.get(name(ours, theirs));
        return failed != null && System.nanoTime() - failed < FAILURE_MEMORY_NANOS && !everAnswered(ours, theirs);
    }

    private static String name(RailAddress ours, RailAddress theirs) {
        return ours.name() + " " + theirs.gid().high() + " " + theirs.gid().low();
    }
}
