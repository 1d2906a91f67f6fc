package io.kvbridge.internal.bridge;

import io.kvbridge.Series;
import io.kvbridge.Statistics;
import io.kvbridge.internal.holder.DialedLinks;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.memory.Pools;
import io.kvbridge.internal.observe.Feed;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.owner.AcceptedLinks;
import io.kvbridge.internal.value.Address;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.function.Consumer;

/** The API's handle on a bridge's series, gauges, rates and lock counts. */
record StatisticsImpl(Monitor monitor, Operations operations, Pools pools, DialedLinks dialed, AcceptedLinks accepted)
        implements Statistics {
    @Override
    public List<Series> series() {
        return monitor.read(operations.series::all);
    }

    @Override
    public void watch(Consumer<Series> watcher) {
        Objects.requireNonNull(watcher);
        monitor.run(() -> operations.series.watch(series -> monitor.callBack(() -> watcher.accept(series))));
    }

    @Override
    public void listen(Listener listener) {
        Feed feed = new Feed(monitor, Objects.requireNonNull(listener));
        monitor.run(() -> operations.series.feed(feed));
    }

    @Override
    public int operationsInFlight() {
        return monitor.read(operations::inFlight);
    }

    @Override
    public Duration oldestHold() {
        return Duration.ofNanos(monitor.read(operations::oldestHoldNanos));
    }

    @Override
    public long quarantinedBlocks() {
        return monitor.read(pools::quarantinedBlocks);
    }

    @Override
    public int links() {
        return monitor.read(() -> dialed.peers().size() + accepted.hosts().size());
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
