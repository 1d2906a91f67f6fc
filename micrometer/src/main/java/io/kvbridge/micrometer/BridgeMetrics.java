package io.kvbridge.micrometer;

import io.kvbridge.Bridge;
import io.kvbridge.Statistics;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;

/**
 * A bridge's {@link io.kvbridge.Statistics} as meters. Counters and gauges are read when the registry asks, and the
 * histograms are filled in batches on the callback executor. Any thread may bind them, and the caller still closes the
 * bridge.
 */
public final class BridgeMetrics implements MeterBinder {
    private final Bridge bridge;
    private final Tags tags;
    private final boolean bucketCounters;

    /**
     * As {@link #of}, and also the counters {@code kvbridge.within}, for dashboards that were built on them. Prometheus's
     * linter refuses those, because they have an {@code le} tag and are not a histogram.
     */
    public BridgeMetrics(Bridge bridge, String... tags) {
        this(bridge, Tags.of(tags), true);
    }

    private BridgeMetrics(Bridge bridge, Tags tags, boolean bucketCounters) {
        this.bridge = bridge;
        this.tags = tags;
        this.bucketCounters = bucketCounters;
    }

    /**
     * The meters of a bridge. The tags alternate key and value, and go on every meter. Bridges that share a registry
     * need different tags.
     */
    public static BridgeMetrics of(Bridge bridge, String... tags) {
        return new BridgeMetrics(bridge, Tags.of(tags), false);
    }

    /** Meters appear as the bridge meets new peers, paths and reasons, and go when their series expire. */
    @Override
    public void bindTo(MeterRegistry registry) {
        Gauge.builder("kvbridge.healthy", bridge, watched -> watched.healthy() ? 1 : 0)
                .description("0 while anything is quarantined, or once the bridge has stopped")
                .tags(tags)
                .register(registry);
        bindLock(
                registry,
                "kvbridge.lock.held",
                "Holds of the bridge's lock",
                Statistics::lockAcquisitions,
                Statistics::lockHeld);
        bindLock(
                registry,
                "kvbridge.lock.waited",
                "Waits for the bridge's lock",
                Statistics::lockWaits,
                Statistics::lockWaited);
        bindGauge(registry, "kvbridge.in.flight", "Operations that have not settled", Statistics::operationsInFlight);
        bindGauge(
                registry,
                "kvbridge.quarantined.blocks",
                "Blocks that cannot be reused for lack of proof",
                Statistics::quarantinedBlocks);
        bindGauge(registry, "kvbridge.links", "Links to and from peers", Statistics::links);
        TimeGauge.builder(
                        "kvbridge.oldest.hold",
                        bridge,
                        TimeUnit.NANOSECONDS,
                        watched -> watched.statistics().oldestHold().toNanos())
                .description("The age of the oldest unsettled operation that holds blocks")
                .tags(tags)
                .register(registry);
        bridge.statistics().listen(new SeriesMeters(registry, bridge, tags, bucketCounters));
    }

    private void bindGauge(
            MeterRegistry registry, String name, String description, ToDoubleFunction<Statistics> value) {
        Gauge.builder(name, bridge, watched -> value.applyAsDouble(watched.statistics()))
                .description(description)
                .tags(tags)
                .register(registry);
    }

    private void bindLock(
            MeterRegistry registry,
            String name,
            String description,
            ToLongFunction<Statistics> count,
            Function<Statistics, Duration> time) {
        FunctionTimer.builder(
                        name,
                        bridge,
                        watched -> count.applyAsLong(watched.statistics()),
                        watched -> time.apply(watched.statistics()).toNanos(),
                        TimeUnit.NANOSECONDS)
                .description(description)
                .tags(tags)
                .register(registry);
    }
}
