package io.kvbridge.transport.rdma;

import java.util.LinkedHashSet;

/**
 * The links that have answered at some time. One of them that falls silent while its ports stay up is worth trying again;
 * one that never answered is probably not wired.
 */
final class LinkHistory {
    private static final int MAX_LINKS = 1 << 16;

    private final LinkedHashSet<String> answered = new LinkedHashSet<>();

    synchronized void answered(Endpoint ours, Endpoint theirs) {
        answered.addLast(name(ours, theirs));
        if (answered.size() > MAX_LINKS) {
            answered.removeFirst();
        }
    }

    synchronized boolean everAnswered(Endpoint ours, Endpoint theirs) {
        return answered.contains(name(ours, theirs));
    }

    private static String name(Endpoint ours, Endpoint theirs) {
        return ours.name() + " " + theirs.gid().high() + " " + theirs.gid().low();
    }
}
