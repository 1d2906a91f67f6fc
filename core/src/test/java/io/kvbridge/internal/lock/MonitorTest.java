package io.kvbridge.internal.lock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.fencing.Invariant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class MonitorTest {
    private static final long SECOND = 1_000_000_000;

    private final List<Object> heard = new ArrayList<>();
    private long nowNanos;
    private boolean hasHeap = true;
    private final Monitor monitor = new Monitor(() -> nowNanos, () -> hasHeap, () -> {}, Runnable::run);

    MonitorTest() {
        monitor.onStop(cause -> heard.add(cause.getClass()));
    }

    private void pass(int seconds) {
        for (int left = seconds; left > 0; left--) {
            nowNanos += SECOND;
            monitor.runDue();
        }
    }

    @Test
    void aStepThatThrowsStopsTheBridgeOnceAndLeavesTheLockFree() {
        monitor.run(() -> Invariant.check(false, "a rule"));
        CompletableFuture.runAsync(() -> monitor.run(() -> heard.add("a later step")))
                .join();
        assertEquals(List.of(AssertionError.class), heard);
        assertThrows(IllegalStateException.class, () -> monitor.call(() -> 1));
    }

    @Test
    void withNoHeapACallIsRefusedAndOtherStepsWaitInOrder() {
        hasHeap = false;
        monitor.run(() -> heard.add(1));
        assertThrows(OutOfMemoryError.class, () -> monitor.call(() -> heard.add("a call")));
        monitor.run(() -> heard.add(2));
        pass(5);
        assertEquals(List.of(), heard);
        hasHeap = true;
        pass(1);
        assertEquals(List.of(1, 2), heard);
        assertFalse(monitor.hasStopped());
    }

    @Test
    void aHeapThatStaysFullStopsTheBridge() {
        hasHeap = false;
        pass(13);
        assertTrue(monitor.hasStopped());
        assertEquals(List.of(OutOfMemoryError.class), heard);
    }

    @Test
    void workOutsideTheLockIsTriedAgainUntilItReturns() {
        monitor.run(() -> monitor.inOrder(() -> {
            heard.add("a try");
            if (heard.size() < 3) {
                throw new OutOfMemoryError("no thread");
            }
        }));
        pass(5);
        assertEquals(List.of("a try", "a try", "a try"), heard);
        assertFalse(monitor.hasStopped());
    }
}
