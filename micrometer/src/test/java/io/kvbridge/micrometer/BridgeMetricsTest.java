package io.kvbridge.micrometer;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Settings;
import io.kvbridge.View;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.search.RequiredSearch;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class BridgeMetricsTest {
    private static final int BYTES = 1 << 20;

    private final MeterRegistry registry = new SimpleMeterRegistry();

    @Test
    void metersShowWhatHappenedBeforeAndAfterBinding() throws Exception {
        try (Bridge owner = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Bridge holder = Bridge.start(Settings.defaults())) {
            Grant grant = owner.grantRead(
                    Options.defaults().reusable(),
                    owner.allocate(1, BYTES, 1).claim(0).view());
            View slots = holder.allocate(1, BYTES, 1).claim(0).view();
            assertTrue(holder.read(grant.ticket(), slots).await().succeeded());

            new BridgeMetrics(holder, "rank", "3").bindTo(registry);

            assertTrue(holder.read(grant.ticket(), slots).await().succeeded());
            grant.cancel();
            grant.await();
            assertFalse(holder.read(grant.ticket(), slots).await().succeeded());
            while (registry.find("kvbridge.within").tag("le", "+Inf").meters().size() < 4) {
                Thread.sleep(1);
            }
            FunctionTimer lock = registry.get("kvbridge.lock.held").functionTimer();
            assertTrue(lock.count() > 0 && lock.totalTime(TimeUnit.SECONDS) > 0);

            String address = owner.address().orElseThrow();
            FunctionTimer reads = transfers("kvbridge.operations", address, "NONE")
                    .tag("path", "tcp")
                    .functionTimer();
            assertEquals(2, reads.count());
            assertTrue(reads.totalTime(TimeUnit.SECONDS) > 0);
            assertEquals(
                    2 * BYTES,
                    transfers("kvbridge.moved", address, "NONE")
                            .functionCounter()
                            .count());
            assertEquals(
                    1,
                    transfers("kvbridge.operations", address, "STALE_TICKET")
                            .functionTimer()
                            .count());
            assertEquals(
                    2,
                    transfers("kvbridge.within", address, "NONE")
                            .tag("le", "100")
                            .functionCounter()
                            .count());
            assertEquals(
                    0,
                    transfers("kvbridge.within", address, "NONE")
                            .tag("le", "0.00001")
                            .functionCounter()
                            .count());
            assertEquals(
                    1e9 * holder.statistics().gbPerSecond(address).orElseThrow(),
                    registry.get("kvbridge.rate").tag("peer", address).gauge().value());
            assertEquals(
                    1, registry.get("kvbridge.healthy").tag("rank", "3").gauge().value());
        }
    }

    private RequiredSearch transfers(String meter, String peer, String reason) {
        return registry.get(meter).tags("rank", "3", "operation", "read-transfer", "peer", peer, "reason", reason);
    }
}
