package io.kvbridge.internal.lock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.ConflictException;
import io.kvbridge.fencing.Invariant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MonitorTest {
    private static final long SECOND = 1_000_000_000;

    private final List<Object> heard = new ArrayList<>();
    private long nowNanos;
    private boolean hasHeap = true;
    private final Monitor monitor = new Monitor(() -> nowNanos, () -> hasHeap, () -> 0, () -> {}, Runnable::run);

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
    void withNoHeapAVirtualThreadWaitsForTheLockWithoutParking() throws InterruptedException {
        hasHeap = false;
        Thread waiting = Thread.ofVirtual().unstarted(() -> monitor.run(() -> heard.add(1)));
        monitor.read(() -> {
            waiting.start();
            for (long startNanos = System.nanoTime(); System.nanoTime() - startNanos < SECOND / 4; ) {
                assertNotEquals(Thread.State.WAITING, waiting.getState());
            }
            return true;
        });
        waiting.join();
        hasHeap = true;
        pass(1);
        assertEquals(List.of(1), heard);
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

    @Test
    void aRefusalLeavesTheBridgeRunning() {
        for (RuntimeException refusal :
                List.of(Refusals.wrongState("no"), Refusals.wrongArgument("no"), new ConflictException("no"))) {
            assertSame(
                    refusal,
                    assertThrows(
                            RuntimeException.class,
                            () -> monitor.call(() -> {
                                throw refusal;
                            })));
        }
        assertFalse(monitor.hasStopped());
    }

    @Test
    void anIllegalStateThatIsNoRefusalStopsTheBridge() {
        assertThrows(
                IllegalStateException.class,
                () -> monitor.call(() -> Stream.of(1, 1).collect(Collectors.toMap(i -> i, i -> i))));
        assertEquals(List.of(IllegalStateException.class), heard);
    }

    @Test
    void anIllegalArgumentThatIsNoRefusalStopsTheBridge() {
        assertThrows(IllegalArgumentException.class, () -> monitor.call(() -> Integer.parseInt("a bug")));
        assertEquals(List.of(NumberFormatException.class), heard);
    }

    @Test
    void aBackOffDoublesUpToItsLimitAndNeverOverflows() {
        assertEquals(
                List.of(3L, 6L, 12L, 20L, 20L, 20L, 20L),
                Stream.of(0, 1, 2, 3, 62, 64, Integer.MAX_VALUE)
                        .map(doublings -> Retries.backOffNanos(3, 20, doublings))
                        .toList());
    }
}
