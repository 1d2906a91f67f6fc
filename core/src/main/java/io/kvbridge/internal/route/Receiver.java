package io.kvbridge.internal.route;

import io.kvbridge.fencing.Invariant;
import io.kvbridge.internal.memory.Staging;
import io.kvbridge.spi.RunPairs;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/**
 * The destination's end of an attempt. It succeeds once every byte is both in its block and confirmed by the
 * source.
 */
public abstract class Receiver extends Attempt {
    private final Arrivals arrivals;
    private long landedBytes;
    private long confirmedBytes;

    protected Receiver(Route route, Spec spec) {
        super(route, spec);
        arrivals = new Arrivals(bytes);
    }

    /** Notes that these bytes are coming, and returns false if they are a repeat. Any thread may call. */
    protected final boolean announce(long offset, long length) throws ProtocolException {
        return arrivals.announce(offset, length);
    }

    /** These bytes have arrived: in their blocks, or else in a window, from which the device now takes them. */
    protected final void arrived(long offset, long length, Staging.@Nullable Window window) {
        if (window == null) {
            landedBytes += length;
            succeedIfComplete();
            return;
        }
        copyOnDevice(new RunPairs(window.runs(length).cursor(0), runs.cursor(offset), length), () -> {
            giveBack(window);
            arrived(offset, length, null);
        });
    }

    protected final void confirmed(long length) {
        confirmedBytes += length;
        succeedIfComplete();
    }

    private void succeedIfComplete() {
        Invariant.check(Math.max(landedBytes, confirmedBytes) <= bytes, "no byte of a copy is counted twice");
        if (landedBytes == bytes && confirmedBytes == bytes) {
            succeed();
        }
    }
}
