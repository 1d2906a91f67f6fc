package io.kvbridge.transport.tcp;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Outcome;
import io.kvbridge.Settings;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class CallbackExecutorTest {
    @Test
    void anExecutorThatThrowsLosesNoCallbackAndNoThread() throws Exception {
        Settings settings = Settings.defaults().callbackExecutor(_ -> {
            throw new IllegalStateException("no thread can be started");
        });
        try (TwoBridges two = new TwoBridges(settings, 1, 64, 1);
                Lease from = two.ownerPool.claim(0);
                Lease to = two.holderPool.claim(0)) {
            for (int round = 0; round < 2; round++) {
                Grant grant = two.owner.grantRead(TwoBridges.SOON, from.view());
                CompletableFuture<Outcome> heard = grant.settled().toCompletableFuture();
                TwoBridges.assertSucceeds(two.holder.read(TwoBridges.sent(grant), to.view()));
                assertTrue(heard.get(30, TimeUnit.SECONDS).succeeded());
            }
        }
    }
}
