package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** Callbacks run on virtual threads, so those must survive a full heap in any JVM that has a bridge. */
class VirtualThreadsTest {
    @Test
    void oneThatGetsItsMonitorWhileTheHeapIsFullGoesOnAfterwards() throws Exception {
        ChildProgram.check(ChildProgram.command(
                Spike.class, "-Xmx32m", "-XX:-ExitOnOutOfMemoryError", "-XX:-UseSerialGC", "-XX:+UseZGC"));
    }

    static final class Spike {
        private static final Object MONITOR = new Object();
        private static volatile Object[] ballast;

        public static void main(String[] arguments) throws IOException, InterruptedException {
            Bridge.start(OwnerProcess.TCP).close();
            Thread blocked;
            synchronized (MONITOR) {
                blocked = Thread.startVirtualThread(() -> {
                    synchronized (MONITOR) {
                        MONITOR.notifyAll();
                    }
                });
                while (blocked.getState() != Thread.State.BLOCKED) {
                    LockSupport.parkNanos(1_000_000);
                }
                LockSupport.parkNanos(50_000_000);
                fillHeap(1 << 16);
                fillHeap(1 << 8);
                fillHeap(1);
            }
            // Long enough for the JDK to try to wake it.
            LockSupport.parkNanos(500_000_000);
            ballast = null;
            assertTrue(blocked.join(Duration.ofSeconds(30)), "it was never woken");
        }

        private static void fillHeap(int length) {
            try {
                while (true) {
                    Object[] next = new Object[length];
                    next[0] = ballast;
                    ballast = next;
                }
            } catch (OutOfMemoryError _) {
                // That was the aim.
            }
        }

        private Spike() {}
    }
}
