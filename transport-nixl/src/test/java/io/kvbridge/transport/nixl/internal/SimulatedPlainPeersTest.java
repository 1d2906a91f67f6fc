package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.transport.nixl.internal.NixlDouble.Counter;
import io.kvbridge.transport.nixl.internal.NixlDouble.Knob;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class SimulatedPlainPeersTest extends PlainPeers {
    @Override
    Path library() throws IOException {
        return NixlDouble.install();
    }

    @Override
    void stall() {
        Knob.STALL.set(1);
    }

    @Override
    void resume() {
        Knob.STALL.set(0);
    }

    @Override
    @AfterEach
    void close() {
        if (bridge != null) {
            NixlDouble.resetKnobs();
            super.close();
            NixlDouble.assertNothingLeft();
        }
    }

    @Test
    void aPostThatBlocksHoldsUpNeitherDeadlinesNorControlMessages() throws Exception {
        try (Bridge other =
                        Bridge.start(Settings.defaults().listen("127.0.0.1:0").onRequest(question -> question));
                Lease slot = pool.claim(0)) {
            Knob.BLOCK_POSTS.set(1);
            long posts = Counter.POSTS.get();
            Operation read = peer.read(blocks(process, 0), slot.view());
            Eventually.holds(() -> Counter.POSTS.get() > posts);

            try (Lease second = pool.claim(1)) {
                Operation queued = peer.read(blocks(process, 0), Options.within(Duration.ofMillis(50)), second.view());
                assertEquals(
                        Reason.TIMED_OUT,
                        queued.verdict().toCompletableFuture().get().reason());
            }
            assertTrue(bridge.request(other.address().orElseThrow(), "hello", Options.defaults())
                    .await()
                    .succeeded());
            read.cancel();
            assertEquals(
                    Reason.CANCELLED, read.verdict().toCompletableFuture().get().reason());
            assertEquals(Optional.empty(), read.poll());

            Knob.BLOCK_POSTS.set(0);
            read.settled().toCompletableFuture().get();
        }
    }
}
