package io.kvbridge.micrometer;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Series;
import io.kvbridge.Settings;
import io.kvbridge.View;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The meters as Prometheus sees them. */
@Timeout(120)
class PrometheusTest {
    private static final Settings LISTENING = Settings.defaults().listen("127.0.0.1:0");

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

    /**
     * CI gives the scrape that this leaves to promtool, and checks the alerts' and the dashboard's names against it.
     */
    @Test
    void theHistogramHasEveryOperationOnceWithItsOwnTime() throws Exception {
        try (Bridge owner = Bridge.start(LISTENING)) {
            Bridge holder = Bridge.start(Settings.defaults());
            try (holder) {
                BridgeMetrics.of(holder, "rank", "0").bindTo(registry);
                read(owner, holder, 500);
            }
            await(() -> registry.find("kvbridge.latency").tag("operation", "read-transfer").timers().stream()
                    .anyMatch(timer -> timer.count() == 500));

            Series series = holder.statistics().series().stream()
                    .filter(one -> one.operation().equals("read-transfer"))
                    .findFirst()
                    .orElseThrow();
            Timer timer = registry.get("kvbridge.latency")
                    .tag("operation", "read-transfer")
                    .timer();
            assertEquals(
                    List.copyOf(series.histogram().values()),
                    Stream.of(timer.takeSnapshot().histogramCounts())
                            .map(bucket -> (long) bucket.count())
                            .toList());
            String scrape = registry.scrape();
            assertTrue(scrape.contains("# TYPE kvbridge_latency_seconds histogram"), scrape);
            assertFalse(scrape.contains("kvbridge_within"), scrape);
            Files.writeString(Path.of("target/scrape.prom"), scrape);
        }
    }

    @Test
    void theGaugesFollowAGrantAndAQuarantine() throws Exception {
        try (Bridge owner = Bridge.start(LISTENING.grace(Duration.ofMillis(1)).drainTimeout(Duration.ofMillis(200)));
                Bridge holder = Bridge.start(Settings.defaults())) {
            BridgeMetrics.of(owner).bindTo(registry);
            Pool pool = owner.allocate(1, 4096, 8);
            Lease lease = pool.claim(1, 2);
            assertEquals(
                    List.of(0.0, 0.0, 0.0, 0.0), gauges("in.flight", "oldest.hold", "links", "quarantined.blocks"));

            Grant grant = owner.grantRead(Options.within(Duration.ofHours(1)), lease.view());
            await(() -> gauges("oldest.hold").getFirst() > 0.01);
            assertEquals(List.of(1.0), gauges("in.flight"));
            assertTrue(holder.read(
                            grant.ticket(),
                            holder.allocate(1, 4096, 2).claim(0, 1).view())
                    .await()
                    .succeeded());
            grant.await();
            assertEquals(List.of(0.0, 0.0, 1.0), gauges("in.flight", "oldest.hold", "links"));

            Lease.Writing neverEnded = lease.writing(lease.view());
            Operation retirement = pool.retire();
            assertThrows(QuarantinedException.class, retirement::await);
            assertEquals(List.of(8.0, 0.0), gauges("quarantined.blocks", "healthy"));
            neverEnded.close();
            retirement.settled().toCompletableFuture().join();
            assertEquals(List.of(0.0, 1.0), gauges("quarantined.blocks", "healthy"));
        }
    }

    @Test
    void theMetersOfAPeerThatHasLeftGoAndComeBackWithIt() throws Exception {
        try (Bridge holder = Bridge.start(Settings.defaults().option("series-expiry-millis", "200"))) {
            new BridgeMetrics(holder).bindTo(registry);
            int withoutPeers = registry.getMeters().size();
            for (int visit = 0; visit < 2; visit++) {
                try (Bridge owner = Bridge.start(LISTENING)) {
                    read(owner, holder, 1);
                    await(() -> registry.find("kvbridge.rate")
                                    .tag("peer", owner.address().orElseThrow())
                                    .gauge()
                            != null);
                    assertTrue(registry.scrape().contains("kvbridge_latency_seconds_bucket{"));
                }
                await(() -> registry.getMeters().size() == withoutPeers);
                assertFalse(registry.scrape().contains("peer="));
                assertEquals(List.of(), holder.statistics().series());
            }
        }
    }

    private static void read(Bridge owner, Bridge holder, int times) {
        View prompt = owner.allocate(1, 4096, 1).claim(0).view();
        View slots = holder.allocate(1, 4096, 1).claim(0).view();
        for (int i = 0; i < times; i++) {
            assertTrue(holder.read(owner.grantRead(Options.defaults(), prompt).ticket(), slots)
                    .await()
                    .succeeded());
        }
    }

    private List<Double> gauges(String... names) {
        return Stream.of(names)
                .map(name -> registry.get("kvbridge." + name).gauge().value())
                .toList();
    }

    private static void await(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(5);
        }
    }
}
