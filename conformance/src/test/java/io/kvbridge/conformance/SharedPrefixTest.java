package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SharedPrefixTest {
    private static final Options PATIENT = Options.within(Duration.ofHours(1));

    private static long bytesAllocatedBy(int readers) throws IOException {
        try (Bridge bridge = Bridge.start(Settings.defaults().listen("127.0.0.1:0"))) {
            Pool pool = bridge.allocate(1, 1, 2 + readers);
            // One write is unsettled throughout, as on a busy server.
            bridge.grantWrite(PATIENT, pool.claim(1).view());
            ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
            long before = threads.getCurrentThreadAllocatedBytes();
            List<Grant> grants = IntStream.range(2, 2 + readers)
                    .mapToObj(
                            own -> bridge.grantRead(PATIENT, pool.claim(0, own).view()))
                    .toList();
            grants.forEach(Grant::cancel);
            return threads.getCurrentThreadAllocatedBytes() - before;
        }
    }

    @Test
    void tenTimesTheReadersOfOnePrefixAllocateAboutTenTimesAsMuch() throws IOException {
        long few = bytesAllocatedBy(1000);
        long many = bytesAllocatedBy(10_000);
        assertTrue(many < 20 * few, () -> few + " and " + many + " bytes");
    }
}
