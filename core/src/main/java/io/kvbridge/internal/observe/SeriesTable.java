package io.kvbridge.internal.observe;

import io.kvbridge.Series;
import io.kvbridge.fencing.Timers;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A bridge's series. Peers come and go and choose parts of a path's name. So the series of a peer that has left
 * expire, and past a limit new ones share a series.
 */
public final class SeriesTable {
    static final int MAX_NAMED_SERIES = 2048;

    /** A host that loses power closes no socket, so an idle link does not keep its series for ever. */
    static final int IDLE_SWEEPS_WHILE_LINKED = 144;

    private final Map<Labels, LiveSeries> series = new LinkedHashMap<>();
    private final List<Consumer<Series>> watchers = new ArrayList<>();
    private final List<Feed> feeds = new ArrayList<>();
    private Runnable onNewSeries = () -> {};

    public void record(Labels labels, long bytes, long nanos) {
        Labels filed = labels;
        LiveSeries known = series.get(filed);
        if (known == null && series.size() >= MAX_NAMED_SERIES) {
            filed = labels.overflowing();
            known = series.get(filed);
        }
        if (known != null) {
            known.record(bytes, nanos);
        } else {
            known = add(filed, bytes, nanos);
        }
        for (int i = 0; i < feeds.size(); i++) {
            feeds.get(i).settled(known, nanos);
        }
    }

    private LiveSeries add(Labels labels, long bytes, long nanos) {
        LiveSeries fresh = new LiveSeries(labels);
        fresh.record(bytes, nanos);
        series.put(labels, fresh);
        watchers.forEach(watcher -> watcher.accept(fresh));
        feeds.forEach(feed -> feed.added(fresh));
        onNewSeries.run();
        return fresh;
    }

    public List<Series> all() {
        return List.copyOf(series.values());
    }

    public void watch(Consumer<Series> watcher) {
        watchers.add(watcher);
        series.values().forEach(watcher);
    }

    public void feed(Feed feed) {
        feeds.add(feed);
        series.values().forEach(feed::added);
    }

    /** The bridge is closing, and its timers will stop. */
    public void close() {
        feeds.forEach(Feed::stopBatching);
    }

    /** Sweeps once a period, for as long as any series names a peer. */
    public void sweepEvery(long nanos, Timers timers, Supplier<Set<String>> linkedPeers) {
        Timers.Timer timer = timers.timer(() -> {
            if (sweep(linkedPeers.get())) {
                onNewSeries.run();
            }
        });
        onNewSeries = () -> {
            if (!timer.isSet()) {
                timer.set(nanos);
            }
        };
    }

    /**
     * Drops the series that have not changed since the last sweep and whose peer has no link. Says whether any that
     * could expire is left.
     */
    boolean sweep(Set<String> linkedPeers) {
        boolean anyLeft = false;
        for (Iterator<Map.Entry<Labels, LiveSeries>> all = series.entrySet().iterator(); all.hasNext(); ) {
            Map.Entry<Labels, LiveSeries> entry = all.next();
            LiveSeries one = entry.getValue();
            if (!entry.getKey().namesAPeer()) {
                continue;
            }
            if (one.idleSweeps++ < (linkedPeers.contains(one.peer()) ? IDLE_SWEEPS_WHILE_LINKED : 1)) {
                anyLeft = true;
            } else {
                all.remove();
                feeds.forEach(feed -> feed.expired(one));
            }
        }
        return anyLeft;
    }
}
