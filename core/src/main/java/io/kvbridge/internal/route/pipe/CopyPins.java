package io.kvbridge.internal.route.pipe;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Pins;
import io.kvbridge.internal.io.Chunk;
import io.kvbridge.internal.route.Attempt;
import io.kvbridge.internal.value.Result;
import org.jspecify.annotations.Nullable;

/**
 * Lets I/O threads touch an attempt's memory without the bridge's lock. It retains the attempt until it is
 * closed and the last thread has left. That is a pipe's proof.
 */
final class CopyPins implements Chunk.Guard {
    private final Attempt attempt;
    private final Pins pins = new Pins();

    // Made beforehand, so that an I/O thread needs no heap to report.
    private final Runnable release;
    private final Runnable fail = this::fail;

    private volatile boolean faulted;
    private volatile @Nullable Throwable fault;

    CopyPins(Attempt attempt) {
        this.attempt = attempt;
        release = attempt::release;
        attempt.retain();
    }

    @Override
    public boolean pin() {
        // A pipe that met a closed arena would have to close, and fail the other copies that it carries.
        if (!faulted && !attempt.region.isAlive()) {
            faulted = true;
            attempt.monitor.run(fail);
        }
        return !faulted && pins.pin();
    }

    @Override
    public void unpin() {
        if (pins.unpin()) {
            attempt.monitor.run(release);
        }
    }

    @Override
    public boolean live() {
        return !faulted && !pins.isClosed();
    }

    @Override
    public void faulted(Throwable cause) {
        fault = cause;
        faulted = true;
        attempt.monitor.run(fail);
    }

    private void fail() {
        Throwable cause = fault;
        String detail = cause == null ? "its arena is closed" : Result.describe(cause);
        attempt.fail(Result.failure(
                Reason.DEVICE_FAILED, "a pool's memory is gone (" + detail + "); free it only after retire()"));
    }

    /** For the step that decides the attempt. */
    void close() {
        if (pins.close()) {
            attempt.release();
        }
    }
}
