package io.kvbridge.internal.observe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

class RateMeterTest {
    private static final long SECOND = 1_000_000_000;

    private final RateMeter meter = new RateMeter();

    @Test
    void copiesThatOverlapShareTheirTimeAndIdleTimeDoesNotCount() {
        meter.begin(0);
        meter.begin(500);
        meter.end(900, 2000);
        meter.end(1000, 2000);
        meter.begin(SECOND);
        meter.end(SECOND + 1000, 4000);
        assertEquals(4, meter.gbPerSecond().orElseThrow());
    }

    @Test
    void failuresAloneGiveNoRate() {
        meter.begin(0);
        meter.end(1000, 0);
        assertTrue(meter.gbPerSecond().isEmpty());
    }

    @Test
    void anOldRateFades() {
        for (long second = 0; second < 1020; second++) {
            meter.begin(second * SECOND);
            meter.end((second + 1) * SECOND, (second < 1000 ? 10 : 1) * SECOND);
        }
        assertEquals(1, meter.gbPerSecond().orElseThrow(), 0.01);
    }
}
