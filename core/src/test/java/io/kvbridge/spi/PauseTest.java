package io.kvbridge.spi;

import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class PauseTest {
    private static final long NANOS = 100_000_000;

    @Test
    void aVirtualThreadAsksTheJdkForNoTimer() {
        Thread pausing = Thread.startVirtualThread(() -> Pause.nanos(NANOS));
        while (pausing.isAlive()) {
            assertNotEquals(Thread.State.TIMED_WAITING, pausing.getState());
        }
    }

    @Test
    void aWakeUpDoesNotCutItShort() {
        long startNanos = System.nanoTime();
        LockSupport.unpark(Thread.currentThread());
        Pause.nanos(NANOS);
        assertTrue(System.nanoTime() - startNanos >= NANOS);
    }
}
