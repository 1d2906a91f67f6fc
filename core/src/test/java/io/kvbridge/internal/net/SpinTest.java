package io.kvbridge.internal.net;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SpinTest {
    private static final long MICROS = 1000;
    private static final long LONGEST_NANOS = 500 * MICROS;

    private long now;
    private long offerNanos = MICROS;
    private final Spin spin = new Spin(LONGEST_NANOS, () -> now, () -> now += offerNanos);

    /** Has another thread take the core, and returns for how many microseconds polling then pauses. */
    private long crowd() {
        offerNanos = 3000 * MICROS;
        spin.again(now, 100 * MICROS);
        long start = now;
        while (!spin.pays(now)) {
            assertFalse(spin.again(now, 0));
            now += 100 * MICROS;
        }
        return (now - start) / MICROS;
    }

    @Test
    void onAFreeCoreItPollsForTheWholeTimeAndNoLonger() {
        for (long idle = 0; idle <= LONGEST_NANOS; idle += 10 * MICROS) {
            assertTrue(spin.again(now, idle));
        }
        assertFalse(spin.again(now, LONGEST_NANOS + 1));
    }

    @Test
    void onACrowdedCoreThePausesDoubleUpToALimit() {
        assertEquals(
                List.of(500L, 1000L, 2000L, 4000L, 8000L, 16_000L, 32_000L, 64_000L, 64_000L),
                Stream.generate(this::crowd).limit(9).toList());
    }

    @Test
    void aCoreThatWasFreeForAWhileStartsAgainWithTheShortestPause() {
        crowd();
        crowd();
        now += 10_000 * MICROS;
        assertEquals(500, crowd());
    }

    @Test
    void withNoSpinTimeItNeverPolls() {
        assertFalse(new Spin(0, () -> now, () -> {}).pays(now));
    }
}
