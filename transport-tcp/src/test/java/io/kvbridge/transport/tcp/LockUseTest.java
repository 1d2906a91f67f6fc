package io.kvbridge.transport.tcp;

import static io.kvbridge.transport.tcp.TwoBridges.SOON;
import static io.kvbridge.transport.tcp.TwoBridges.assertSucceeds;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Settings;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class LockUseTest {
    private static final int CHUNKS = 1024;

    @Test
    void aCopyOfAThousandChunksTakesTheLockOnlyAFewTimes() throws IOException {
        Settings settings = Settings.defaults().option("window-bytes", "4096").option("peer-timeout-millis", "600000");
        try (TwoBridges two = new TwoBridges(settings, 1, 4096, CHUNKS)) {
            View source = two.ownerPool.lease(CHUNKS).orElseThrow().view();
            View destination = two.holderPool.lease(CHUNKS).orElseThrow().view();
            Transfer transfer =
                    two.holder.open(two.owner.grantRead(SOON, source).ticket(), SOON);
            assertSucceeds(transfer.copy(transfer.part(0), destination));

            long before = acquisitions(two);
            assertSucceeds(transfer.copy(transfer.part(0), destination));
            long taken = acquisitions(two) - before;
            assertTrue(taken > 0 && taken <= 16, () -> "the two locks were taken " + taken + " times");
        }
    }

    private static long acquisitions(TwoBridges two) {
        return two.owner.statistics().lockAcquisitions()
                + two.holder.statistics().lockAcquisitions();
    }
}
