package io.kvbridge.internal.holder;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.route.InstalledPath;
import io.kvbridge.internal.route.Route;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Transport;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds each copy the best route to one owner. A copy waits for the first set-up of a better path, but not for one that
 * has failed before: that is tried again in the background, with back-off, while copies take the next.
 */
final class PathChooser {
    private static final long FIRST_BACKOFF_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final long MAX_BACKOFF_NANOS = TimeUnit.SECONDS.toNanos(30);

    /** One path's standing for one direction. A pipe carries both, so its two slots share a route. */
    private final class Slot {
        final InstalledPath path;
        final boolean holderReads;
        final Timers.Timer backoff = link.monitor.timers().timer(() -> {});

        @Nullable
        Route route;

        boolean starting;
        boolean unavailable;
        int failures;
        String failure = "";

        Slot(InstalledPath path, boolean holderReads) {
            this.path = path;
            this.holderReads = holderReads;
        }

        boolean settingUp() {
            return starting || (route != null && !route.isReady());
        }

        void setUp() {
            starting = true;
            path.whenTried(() -> link.monitor.run(this::started));
        }

        private void started() {
            starting = false;
            Transport transport = path.transport();
            if (link.isClosed()) {
                return;
            }
            Route shared = slots.get(2 * path.index + (holderReads ? 0 : 1)).route;
            if (transport == null) {
                failed(path.failure(), path.unavailable());
            } else if (shared != null && shared.carries(!holderReads)) {
                route = shared;
            } else {
                route = link.newRoute(path, transport, holderReads);
                route.dial();
            }
            resumeWaiting();
        }

        void failed(String cause, boolean forGood) {
            failure = cause;
            unavailable = forGood;
            backoff.set(Retries.backOffNanos(FIRST_BACKOFF_NANOS, MAX_BACKOFF_NANOS, failures++));
        }
    }

    private final DialedLink link;
    private final List<Slot> slots = new ArrayList<>();
    private final Set<CopyOp> waiting = new LinkedHashSet<>();

    PathChooser(DialedLink link) {
        this.link = link;
    }

    void ownerHas(List<String> names) {
        for (InstalledPath path : link.services.paths().all()) {
            for (boolean holderReads : new boolean[] {false, true}) {
                Slot slot = new Slot(path, holderReads);
                slot.unavailable = !names.contains(path.name);
                slot.failure = slot.unavailable ? "the owner does not have it, or does not allow it" : "";
                slots.add(slot);
            }
        }
    }

    /** Gives the copy a route, fails it, or has it advance again later. */
    void choose(CopyOp copy) {
        List<Slot> candidates = candidates(copy);
        Slot lastResort = null;
        for (Slot slot : candidates) {
            if (slot.unavailable || copy.transfer.unsuited.containsKey(slot.path)) {
                continue;
            }
            if (slot.route != null && slot.route.isReady()) {
                if (slot.route.frames().congested()) {
                    waiting.add(copy);
                } else {
                    copy.take(slot.route);
                }
                return;
            }
            if (!slot.settingUp() && !slot.backoff.isSet()) {
                slot.setUp();
            }
            if (slot.failures == 0) {
                waiting.add(copy);
                return;
            }
            lastResort = slot;
        }
        if (lastResort == null || (copy.triedLastResort && !lastResort.settingUp())) {
            copy.fail(noPath(copy, candidates));
            return;
        }
        if (!lastResort.settingUp()) {
            lastResort.setUp();
        }
        copy.triedLastResort = true;
        waiting.add(copy);
    }

    /** The paths that the copy allows and that suit it, best first. */
    private List<Slot> candidates(CopyOp copy) {
        CopyTraits traits = copy.traits();
        int[] ranks = new int[link.services.paths().all().size()];
        List<Slot> candidates = new ArrayList<>(ranks.length);
        for (InstalledPath path : link.services.paths().all()) {
            int rank = copy.allows(path) ? path.provider.rank(traits) : 0;
            if (rank > 0 && !slots.isEmpty()) {
                ranks[path.index] = copy.failedRepeatedly(path) ? 0 : rank;
                candidates.add(slots.get(2 * path.index + (copy.writes() ? 0 : 1)));
            }
        }
        candidates.sort((a, b) -> ranks[b.path.index] - ranks[a.path.index]);
        return candidates;
    }

    private Result noPath(CopyOp copy, List<Slot> candidates) {
        String reasons = candidates.stream()
                .map(slot -> slot.path.name + ": " + copy.transfer.unsuited.getOrDefault(slot.path, slot.failure))
                .collect(Collectors.joining("; "));
        List<String> installed = link.services.paths().names();
        return Result.failure(
                Reason.NO_PATH,
                candidates.isEmpty()
                        ? "the copy asks for " + copy.requiredPaths() + ", and none of this bridge's paths " + installed
                                + " fits"
                        : "no path to " + link.peer() + " works (" + reasons + ")");
    }

    void routeChanged(Route route) {
        for (Slot slot : slots) {
            if (route.equals(slot.route) && route.wasReady()) {
                slot.failures = 0;
                slot.backoff.clear();
            } else if (route.equals(slot.route)) {
                slot.failed(route.closeCause(), route.closedForGood());
            }
            if (route.equals(slot.route) && route.isClosed()) {
                slot.route = null;
            }
        }
        link.monitor.run(this::resumeWaiting);
    }

    void resumeWaiting() {
        List<CopyOp> copies = List.copyOf(waiting);
        waiting.clear();
        copies.forEach(CopyOp::advance);
    }

    void forget(CopyOp copy) {
        waiting.remove(copy);
    }

    void close() {
        slots.forEach(slot -> slot.backoff.clear());
        slots.clear();
    }
}
