package io.kvbridge.conformance;

import static io.kvbridge.conformance.InProcessPair.PATIENT;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.Transfer;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.Queue;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A write grant that is filled by more copies than it may have separate pieces, so that the pieces must merge. */
class PartialFillsTest {
    private static final int LAYERS = 80;
    private static final int BLOCKS = 1024;
    private static final int IN_FLIGHT = 256;

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void oneCopyForEachBlockOfEachLayerFillsIt(boolean layerByLayer) throws IOException {
        Settings tcp = Settings.defaults().paths("tcp");
        try (InProcessPair pair = new InProcessPair(Mode.PUSH, tcp.listen("127.0.0.1:0"), tcp)) {
            Lease from = pair.source
                    .allocate(LAYERS, Long.BYTES, BLOCKS)
                    .lease(BLOCKS)
                    .orElseThrow();
            Lease to = pair.destination
                    .allocate(LAYERS, Long.BYTES, BLOCKS)
                    .lease(BLOCKS)
                    .orElseThrow();
            Grant grant = pair.destination.grantWrite(PATIENT, to.view());
            Transfer transfer = pair.source.open(grant.ticket(), PATIENT);
            Queue<Operation> copies = new ArrayDeque<>();
            for (int i = 0; i < LAYERS * BLOCKS; i++) {
                int layer = layerByLayer ? i / BLOCKS : i % LAYERS;
                int block = layerByLayer ? i % BLOCKS : i / LAYERS;
                from.pool().block(layer, block).set(ValueLayout.JAVA_LONG, 0, i + 1);
                copies.add(transfer.copy(
                        from.view().planes(layer).blocks(block),
                        transfer.part(0).planes(layer).blocks(block)));
                if (copies.size() == IN_FLIGHT) {
                    checkSucceeds(copies.remove());
                }
            }
            checkSucceeds(transfer.finish());
            checkSucceeds(grant);
            for (int i = 0; i < LAYERS * BLOCKS; i++) {
                assertEquals(
                        -1,
                        from.pool()
                                .block(i / BLOCKS, i % BLOCKS)
                                .mismatch(to.pool().block(i / BLOCKS, i % BLOCKS)));
            }
        }
    }

    private static void checkSucceeds(Operation operation) {
        Outcome outcome = operation.await();
        assertEquals(Reason.NONE, outcome.reason(), outcome::toString);
    }
}
