package io.kvbridge.internal.bridge;

import io.kvbridge.Series;
import io.kvbridge.Statistics;
import io.kvbridge.internal.holder.DialedLinks;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.observe.SeriesTable;
import io.kvbridge.internal.value.Address;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.function.Consumer;

/** The API's handle on a bridge's series, rates and lock counts. */
record StatisticsImpl(Monitor monitor, SeriesTable table, DialedLinks dialed) implements Statistics {
    @Override
    public List<Series> series() {
        return monitor.read(table::all);
    }

    @Override
    public void watch(Consumer<Series> watcher) {
        Objects.requireNonNull(watcher);
        monitor.run(() -> table.watch(series -> monitor.callBack(() -> watcher.accept(series))));
    }

    @Override
    public OptionalDouble gbPerSecond(String address) {
        Address owner = Address.parse(address);
        return monitor.read(() -> dialed.gbPerSecond(owner));
    }

    @Override
    public long lockAcquisitions() {
        return monitor.counts().acquisitions();
    }

    @Override
    public Duration lockHeld() {
        return Duration.ofNanos(monitor.counts().heldNanos());
    }

    @Override
    public long lockWaits() {
        return monitor.counts().waits();
    }

    @Override
    public Duration lockWaited() {
        return Duration.ofNanos(monitor.counts().waitedNanos());
    }
}
