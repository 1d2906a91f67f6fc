package io.kvbridge.transport.nixl.internal;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RealPlainPeersTest extends PlainPeers {
    @Override
    Path library() throws IOException {
        return RealNixl.require();
    }

    @Override
    void stall() throws IOException {
        process.child().freeze();
    }

    @Override
    void resume() {
        process.wake();
    }

    @Test
    void onOneHostAllOfItWorksWithoutTcp() throws Exception {
        close();
        start(Map.of(), RealNixl.PLAIN_OVER_SHARED_MEMORY);
        assertReads(process, 0);
        assertTradesNotifications();
    }
}
