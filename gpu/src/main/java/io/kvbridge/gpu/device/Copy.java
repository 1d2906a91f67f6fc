package io.kvbridge.gpu.device;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * One copy's progress. It is cut into windows, and has stopped once it will issue no more and every window that it
 * issued has its proof. But for {@link #cancel}, it belongs to its device's thread.
 */
final class Copy {
    final GpuDevice device;
    final RunCursor from;
    final RunCursor to;
    Placement fromPlace = Placement.DEVICE;
    Placement toPlace = Placement.DEVICE;

    private final Completion completion;
    private final AtomicBoolean ended = new AtomicBoolean();
    private Runnable beforeStopped = () -> {};
    private long unissuedBytes;
    private int windowsInFlight;
    private boolean failed;
    private boolean stopped;

    Copy(GpuDevice device, RunPairs runs, Completion completion) {
        this.device = device;
        this.completion = completion;
        from = runs.from();
        to = runs.to();
        unissuedBytes = runs.remaining();
    }

    void beforeStopped(Runnable action) {
        beforeStopped = action;
    }

    /** From any thread. True the first time, unless it has stopped. */
    boolean cancel() {
        return !ended.getAndSet(true);
    }

    long unissuedBytes() {
        return unissuedBytes;
    }

    boolean failed() {
        return failed;
    }

    /** Called before a window's first driver call. */
    void windowStarts() {
        windowsInFlight++;
    }

    void issued(long bytes) {
        unissuedBytes = Math.max(0, unissuedBytes - bytes);
    }

    void windowStopped() {
        windowsInFlight--;
        stopIfDrained();
    }

    void fail(String cause) {
        unissuedBytes = 0;
        if (!failed && !stopped) {
            failed = true;
            completion.failed(cause);
        }
        stopIfDrained();
    }

    /** It needs no memory. */
    void fail(Throwable cause) {
        fail(Shortage.describe(cause));
    }

    void stopIfDrained() {
        if (unissuedBytes == 0 && windowsInFlight == 0 && !stopped) {
            stopped = true;
            ended.set(true);
            beforeStopped.run();
            completion.stopped();
        }
    }
}
