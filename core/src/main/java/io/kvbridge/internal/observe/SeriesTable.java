package io.kvbridge.internal.observe;

import io.kvbridge.Series;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A bridge's series. Peers come and go and choose parts of a path's name, so past a limit new ones share a series. */
public final class SeriesTable {
    static final int MAX_NAMED_SERIES = 2048;

    private final Map<Labels, LiveSeries> series = new LinkedHashMap<>();
    private final List<Consumer<Series>> watchers = new ArrayList<>();

    public void record(Labels labels, long bytes, long nanos) {
        Labels filed = labels;
        LiveSeries known = series.get(filed);
        if (known == null && series.size() >= MAX_NAMED_SERIES) {
            filed = labels.overflowing();
            known = series.get(filed);
        }
        if (known != null) {
            known.record(bytes, nanos);
            return;
        }
        LiveSeries fresh = new LiveSeries(filed);
        fresh.record(bytes, nanos);
        series.put(filed, fresh);
        watchers.forEach(watcher -> watcher.accept(fresh));
    }

    public List<Series> all() {
        return List.copyOf(series.values());
    }

    public void watch(Consumer<Series> watcher) {
        watchers.add(watcher);
        series.values().forEach(watcher);
    }
}
