package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertFalse;

import io.kvbridge.spi.Puller;
import io.kvbridge.transport.nixl.internal.NixlDouble.Knob;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** It has a JVM to itself, because it leaves an agent behind. */
@Timeout(120)
class UndestroyedAgentTest {
    @Test
    void anAgentThatWillNotBeDestroyedGivesNoProof() throws Exception {
        NixlDouble.install();
        try (PullerRig rig = new PullerRig(
                Map.of(NixlOptions.READERS, "1", NixlOptions.WINDOW_BYTES, "5000", NixlOptions.SPARE_AGENT, "false"))) {
            Puller.Session session = rig.connect(rig.source);
            PullerRig.Heard heard =
                    SimulatedPullingTest.stalledPull(session, rig.filled(rig.source), rig.empty(rig.host));
            Knob.FAIL_DESTROY.set(1);
            session.close(() -> {});
            heard.failure.get();
            rig.connect(rig.source);
            assertFalse(heard.proof.isDone());
            Knob.FAIL_DESTROY.set(0);
        }
    }
}
