package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class RealPullingTest extends Pulling {
    @Override
    Path library() throws IOException {
        return RealNixl.require();
    }

    @Test
    void theJvmKeepsItsSignals() throws Exception {
        assertEquals(
                library() + ", backend UCX without tcp\n",
                LoadingTest.start(List.of(), library().toString()));
    }

    @Test
    void aSourceThatOffersOnlyTcpIsUnavailableUnlessTcpIsAskedFor() throws Exception {
        try (PullerRig overTcp = new PullerRig(RealNixl.OVER_TCP)) {
            String reason = assertThrows(UnavailableException.class, () -> rig.connect(overTcp.source))
                    .getMessage();
            assertTrue(reason.contains("nixl.allow-tcp"), reason);
            overTcp.assertPullsRepeatedly(
                    overTcp.connect(overTcp.source), overTcp.filled(overTcp.source), overTcp.empty(overTcp.host));
        }
    }
}
