package io.kvbridge.transport.tcp;

import static io.kvbridge.transport.tcp.TwoBridges.SOON;
import static io.kvbridge.transport.tcp.TwoBridges.assertEnds;
import static io.kvbridge.transport.tcp.TwoBridges.assertSucceeds;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Reason;
import io.kvbridge.View;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class StaleTicketsTest {
    private static Operation read(TwoBridges two, Grant grant) {
        try (Lease slot = two.holderPool.claim(0)) {
            return two.holder.read(grant.ticket(), SOON, slot.view());
        }
    }

    private static void assertStale(String cause, TwoBridges two, Grant grant) {
        grant.await();
        String detail = assertEnds(Reason.STALE_TICKET, read(two, grant)).detail();
        assertTrue(detail.contains(cause), detail);
    }

    @Test
    void theOwnerSaysHowTheGrantEnded() throws IOException {
        try (TwoBridges two = new TwoBridges()) {
            View view = two.ownerPool.claim(0).view();
            Grant used = two.owner.grantRead(SOON, view);
            assertSucceeds(read(two, used));
            assertStale("already been used", two, used);
            assertStale("has expired", two, two.owner.grantRead(Options.within(Duration.ofMillis(1)), view));
            Grant cancelled = two.owner.grantRead(SOON, view);
            cancelled.cancel();
            assertStale("was cancelled", two, cancelled);
            Grant retired = two.owner.grantRead(SOON, view);
            assertSucceeds(two.ownerPool.retire());
            assertStale("has retired", two, retired);
        }
    }
}
