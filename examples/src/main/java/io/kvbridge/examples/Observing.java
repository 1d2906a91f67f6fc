package io.kvbridge.examples;

import io.kvbridge.Bridge;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.Series;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.micrometer.BridgeMetrics;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;

/** Looks inside two bridges: why a block is held, what has moved, and how fast. */
public final class Observing {
    private Observing() {}

    public static void main(String[] arguments) throws IOException {
        try (Bridge prefill = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Bridge decode = Bridge.start(Settings.defaults())) {
            MeterRegistry registry = new SimpleMeterRegistry();
            BridgeMetrics.of(decode, "rank", "0").bindTo(registry);

            Pool pool = prefill.allocate(64, 32 * 1024, 16);
            Ticket ticket;
            try (Lease prompt = pool.claim(3, 9, 4)) {
                ticket = prefill.grantRead(Options.defaults(), prompt.view()).ticket();
            }
            System.out.print(pool.dump(9));

            try (Lease slots = decode.allocate(64, 32 * 1024, 16).claim(0, 1, 2)) {
                decode.read(ticket, slots.view()).await();
            }
            for (Series series : decode.statistics().series()) {
                System.out.println(series);
            }
            decode.statistics().gbPerSecond(ticket.address()).ifPresent(rate -> System.out.println(rate + " GB/s"));
        }
    }
}
