package io.kvbridge.micrometer;

import io.kvbridge.Bridge;
import io.kvbridge.Series;
import io.kvbridge.Statistics;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.ToDoubleFunction;

/** The meters of each series, from when it is added until it expires. The bridge makes one call at a time. */
final class SeriesMeters implements Statistics.Listener {
    private record Bound(Timer latency, List<Meter> meters) {}

    private final MeterRegistry registry;
    private final Bridge bridge;
    private final Tags tags;
    private final boolean bucketCounters;
    private final Map<Series, Bound> bound = new HashMap<>();

    /** How many series use each meter. Several share a histogram, and the rate of a peer. */
    private final Map<Meter.Id, Integer> users = new HashMap<>();

    private final Map<String, Gauge> rates = new HashMap<>();

    SeriesMeters(MeterRegistry registry, Bridge bridge, Tags tags, boolean bucketCounters) {
        this.registry = registry;
        this.bridge = bridge;
        this.tags = tags;
        this.bucketCounters = bucketCounters;
    }

    @Override
    public void added(Series series) {
        Tags anyPeer = tags.and("operation", series.operation())
                .and("path", series.path())
                .and("reason", series.reason().name());
        Tags labels = anyPeer.and("peer", series.peer());
        Timer latency = Timer.builder("kvbridge.latency")
                .description("The time of operations, from start to settlement")
                .serviceLevelObjectives(series.histogram().keySet().toArray(Duration[]::new))
                .tags(anyPeer)
                .register(registry);
        List<Meter> meters = new ArrayList<>(List.of(latency));
        if (isCopyWithKnownPeer(series)) {
            meters.add(rates.computeIfAbsent(series.peer(), this::rate));
        }
        meters.add(FunctionTimer.builder(
                        "kvbridge.operations", series, Series::count, SeriesMeters::seconds, TimeUnit.SECONDS)
                .description("Operations, from start to settlement")
                .tags(labels)
                .register(registry));
        meters.add(FunctionCounter.builder("kvbridge.moved", series, Series::bytes)
                .description("The bytes of the copies that succeeded")
                .baseUnit("bytes")
                .tags(labels)
                .register(registry));
        if (bucketCounters) {
            for (Duration limit : series.histogram().keySet()) {
                String seconds = BigDecimal.valueOf(limit.toNanos(), 9)
                        .stripTrailingZeros()
                        .toPlainString();
                meters.add(bucket(
                        series,
                        labels.and("le", seconds),
                        read -> read.histogram().getOrDefault(limit, 0L)));
            }
            meters.add(bucket(series, labels.and("le", "+Inf"), Series::count));
        }
        meters.forEach(meter -> users.merge(meter.getId(), 1, Integer::sum));
        bound.put(series, new Bound(latency, meters));
    }

    @Override
    public void settled(Series series, long nanos) {
        Bound meters = bound.get(series);
        if (meters != null) {
            meters.latency().record(nanos, TimeUnit.NANOSECONDS);
        }
    }

    @Override
    public void expired(Series series) {
        Bound gone = bound.remove(series);
        for (Meter meter : gone == null ? List.<Meter>of() : gone.meters()) {
            if (users.merge(meter.getId(), -1, Integer::sum) == 0) {
                users.remove(meter.getId());
                rates.remove(series.peer(), meter);
                registry.remove(meter);
            }
        }
    }

    private static boolean isCopyWithKnownPeer(Series series) {
        return (series.operation().equals("read-copy") || series.operation().equals("write-copy"))
                && !series.peer().equals("other");
    }

    private static double seconds(Series series) {
        Duration total = series.totalLatency();
        return total.toSeconds() + total.toNanosPart() / 1e9;
    }

    private Meter bucket(Series series, Tags labels, ToDoubleFunction<Series> count) {
        return FunctionCounter.builder("kvbridge.within", series, count)
                .description("Operations that settled within 'le' seconds")
                .tags(labels)
                .register(registry);
    }

    private Gauge rate(String owner) {
        return Gauge.builder(
                        "kvbridge.rate",
                        bridge,
                        watched -> 1e9 * watched.statistics().gbPerSecond(owner).orElse(Double.NaN))
                .description("The recent rate of copies to and from one peer, in bytes a second")
                .tags(tags.and("peer", owner))
                .register(registry);
    }
}
