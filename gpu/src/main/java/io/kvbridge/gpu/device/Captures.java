package io.kvbridge.gpu.device;

import io.kvbridge.gpu.driver.Driver;
import java.io.IOException;

/**
 * Keeps kvbridge from synchronizing a device while the engine captures a graph, which that would ruin in any
 * capture mode. It covers the whole process, since all who open a device share its context.
 */
final class Captures {
    private static int capturing;
    private static int synchronizing;

    private Captures() {}

    /** Waits for a synchronization that is under way, and holds back later ones until {@link #end}. */
    static synchronized void begin() {
        capturing++;
        boolean interrupted = false;
        while (synchronizing > 0) {
            interrupted |= awaitChange();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    static synchronized void end() {
        capturing--;
        Captures.class.notifyAll();
    }

    /** Waits until no capture is declared, and then synchronizes. */
    static void synchronize(Driver driver) throws IOException {
        synchronized (Captures.class) {
            while (capturing > 0) {
                awaitChange();
            }
            synchronizing++;
        }
        try {
            driver.synchronize();
        } finally {
            synchronized (Captures.class) {
                synchronizing--;
                Captures.class.notifyAll();
            }
        }
    }

    /** Returns whether it was interrupted. */
    @SuppressWarnings("WaitNotInLoop") // Its callers loop.
    private static boolean awaitChange() {
        try {
            Captures.class.wait();
            return false;
        } catch (InterruptedException e) {
            return true;
        }
    }
}
