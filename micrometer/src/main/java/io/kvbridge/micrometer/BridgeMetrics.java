package io.kvbridge.micrometer;

import io.kvbridge.Bridge;
import io.kvbridge.Series;
import io.kvbridge.Statistics;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;

/**
 * A bridge's {@link io.kvbridge.Statistics} as meters. They read its counters when the registry asks, so they do not
 * slow a copy. Any thread may bind them, and the caller still closes the bridge.
 */
public final class BridgeMetrics implements MeterBinder {
    private final Bridge bridge;
    private final Tags tags;

    /**
     * The tags alternate key and value, and go on every meter. Bridges that share a registry need different tags.
     */
    public BridgeMetrics(Bridge bridge, String... tags) {
        this.bridge = bridge;
        this.tags = Tags.of(tags);
    }

    /** Meters appear as the bridge meets new peers, paths and reasons. They do not keep the bridge alive. */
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
        bridge.statistics().watch(series -> {
            bind(registry, series);
            if (isCopyWithKnownPeer(series)) {
                bindRate(registry, series.peer());
            }
        });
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

    private static boolean isCopyWithKnownPeer(Series series) {
        return (series.operation().equals("read-copy") || series.operation().equals("write-copy"))
                && !series.peer().equals("other");
    }

    private void bind(MeterRegistry registry, Series series) {
        Tags labels = tags.and("operation", series.operation())
                .and("peer", series.peer())
                .and("path", series.path())
                .and("reason", series.reason().name());
        FunctionTimer.builder("kvbridge.operations", series, Series::count, BridgeMetrics::seconds, TimeUnit.SECONDS)
                .description("Operations, from start to settlement")
                .tags(labels)
                .register(registry);
        FunctionCounter.builder("kvbridge.moved", series, Series::bytes)
                .description("The bytes of the copies that succeeded")
                .baseUnit("bytes")
                .tags(labels)
                .register(registry);
        for (Duration bound : series.histogram().keySet()) {
            String seconds =
                    BigDecimal.valueOf(bound.toNanos(), 9).stripTrailingZeros().toPlainString();
            bindBucket(
                    registry,
                    series,
                    labels.and("le", seconds),
                    read -> read.histogram().getOrDefault(bound, 0L));
        }
        bindBucket(registry, series, labels.and("le", "+Inf"), Series::count);
    }

    private static double seconds(Series series) {
        Duration total = series.totalLatency();
        return total.toSeconds() + total.toNanosPart() / 1e9;
    }

    private static void bindBucket(MeterRegistry registry, Series series, Tags labels, ToDoubleFunction<Series> count) {
        FunctionCounter.builder("kvbridge.within", series, count)
                .description("Operations that settled within 'le' seconds")
                .tags(labels)
                .register(registry);
    }

    private synchronized void bindRate(MeterRegistry registry, String owner) {
        Tags labels = tags.and("peer", owner);
        if (registry.find("kvbridge.rate").tags(labels).gauge() == null) {
            Gauge.builder(
                            "kvbridge.rate",
                            bridge,
                            watched -> 1e9
                                    * watched.statistics().gbPerSecond(owner).orElse(Double.NaN))
                    .description("The recent rate of copies to and from one peer, in bytes a second")
                    .tags(labels)
                    .register(registry);
        }
    }
}
