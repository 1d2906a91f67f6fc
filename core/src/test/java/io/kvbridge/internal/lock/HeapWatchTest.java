package io.kvbridge.internal.lock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

class HeapWatchTest {
    private long nowNanos;
    private long freeBytes;
    private int looks;
    private boolean available;
    private final HeapWatch watch = new HeapWatch(
            () -> {
                looks++;
                return available;
            },
            () -> freeBytes,
            () -> nowNanos);

    private boolean readyAfter(int millis) {
        nowNanos += millis * 1_000_000L;
        return watch.ready();
    }

    @Test
    void itDoesNotLookBetweenOtherThreadsCollectionsButSoonAfterTheLast() {
        assertFalse(readyAfter(0));
        for (int collection = 0; collection < 10; collection++) {
            assertFalse(readyAfter(40));
        }
        assertEquals(1, looks);

        available = true;
        assertTrue(readyAfter(5));
    }

    @Test
    void itGoesOnAtOnceWhenACollectionHasMadeRoom() {
        assertFalse(readyAfter(0));

        available = true;
        freeBytes += 4 * HeapReserve.LEAST_BYTES;
        assertTrue(readyAfter(40));
    }

    @Test
    void roomThatCannotBeUsedCostsOneLook() {
        assertFalse(readyAfter(0));

        freeBytes += 4 * HeapReserve.LEAST_BYTES;
        for (int turn = 0; turn < 10; turn++) {
            assertFalse(readyAfter(1));
        }
        assertEquals(2, looks);
    }

    @Test
    void collectionsThatNeverEndStillCountAsALastingShortage() {
        for (int collection = 0; collection < 300; collection++) {
            assertFalse(readyAfter(40));
        }
        assertTrue(watch.lasting());
    }
}
