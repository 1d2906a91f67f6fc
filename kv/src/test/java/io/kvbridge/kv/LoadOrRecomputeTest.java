package io.kvbridge.kv;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Settings;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LoadOrRecomputeTest {
    private final ModelGeometry llama = ModelGeometry.parse(Configs.LLAMA_70B);
    private final LoadOrRecompute paper = LoadOrRecompute.of(llama, 8192, 2496);

    @Test
    void thePapersExampleBreaksEvenJustUnderSixGigabytesASecond() {
        assertEquals(5.859375, paper.breakEvenGbPerSecond());
        assertEquals(paper.recomputeSeconds(), paper.loadSeconds(5.859375), 1e-12);
        assertTrue(paper.shouldLoad(5.86));
        assertFalse(paper.shouldLoad(5.859375));
    }

    @Test
    void aMeasuredRateReplacesTheAssumedOne() throws IOException {
        // So little compute that any link beats it, but for the one that is assumed.
        LoadOrRecompute slowGpu = LoadOrRecompute.of(llama, 8192, 1e-6);
        try (Bridge prefill = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Bridge decode = Bridge.start(Settings.defaults())) {
            String owner = prefill.address().orElseThrow();
            assertFalse(slowGpu.shouldLoad(decode, owner, 1e-12));
            Grant grant = prefill.grantRead(
                    Engine.PATIENT, prefill.allocate(1, 1 << 20, 1).claim(0).view());
            Sides.assertSucceeds(decode.read(
                    grant.ticket(), decode.allocate(1, 1 << 20, 1).claim(0).view()));
            assertTrue(slowGpu.shouldLoad(decode, owner, 1e-12));
        }
    }

    @Test
    void recurrentStateCanOutweighAShortPrefix() {
        LoadOrRecompute plan = LoadOrRecompute.of(ModelGeometry.parse(Configs.NEMOTRON_H), 64, 2496);
        assertTrue(plan.shouldLoad(10));
        assertTrue(plan.assumptions().getLast().contains(plan.fixedBytes() + " bytes"));
        assertFalse(plan.countingFixedBytes().shouldLoad(10));
    }

    @Test
    void anAssumedTypeIsAmongTheAssumptions() {
        LoadOrRecompute plan = LoadOrRecompute.of(ModelGeometry.parse(Configs.GPT_OSS), 1000, 100);
        assertTrue(String.join(" ", plan.assumptions()).contains("16 bits"));
        assertEquals(128 * 24_576, plan.fixedBytes());
    }

    @ParameterizedTest
    @ValueSource(doubles = {0, -1, Double.NaN, Double.POSITIVE_INFINITY})
    void ratesMustBePositiveAndFinite(double rate) {
        assertThrows(IllegalArgumentException.class, () -> LoadOrRecompute.of(llama, 1, rate));
        assertThrows(IllegalArgumentException.class, () -> paper.shouldLoad(rate));
    }
}
