package io.kvbridge.internal.lock;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.Objects;
import org.junit.jupiter.api.Test;

class HeapReserveTest {
    private static final long LEAST_IN_WHOLE_PIECES = Math.ceilDiv(HeapReserve.LEAST_BYTES, 64 << 10) * (64 << 10);

    private static long bytesTakenLeaving(long freeBytes) {
        return Arrays.stream(HeapReserve.allocate(() -> freeBytes))
                .filter(Objects::nonNull)
                .mapToLong(piece -> piece.length)
                .sum();
    }

    @Test
    void itTakesUpToSixteenMebibytesAndLeavesThreeTimesAsMuch() {
        assertEquals(16 << 20, bytesTakenLeaving(1L << 40));
        assertEquals(Math.max(12 << 20, LEAST_IN_WHOLE_PIECES), bytesTakenLeaving(36 << 20));
    }

    @Test
    void aTightHeapIsAskedOnlyForTheLeast() {
        assertEquals(LEAST_IN_WHOLE_PIECES, bytesTakenLeaving(0));
    }
}
