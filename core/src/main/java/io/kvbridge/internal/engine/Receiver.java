package io.kvbridge.internal.engine;

import io.kvbridge.internal.value.Limits;
import io.kvbridge.spi.RunPairs;
import java.net.ProtocolException;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The destination's end of an attempt. It succeeds once every byte is both in its block and confirmed by the source. */
abstract class Receiver extends Attempt {
    /** Everything below this offset has been announced, and so have the ranges in {@link #ahead}. */
    private long announcedUpTo;

    private final TreeMap<Long, Long> ahead = new TreeMap<>();
    private long landedBytes;
    private long confirmedBytes;

    Receiver(Route route, Task task) {
        super(route, task);
    }

    /** Notes that these bytes are coming; false if any of them already were, so that a repeat counts for nothing. */
    final boolean announce(long offset, long length) throws ProtocolException {
        if (offset < 0 || length > bytes - offset) {
            throw new ProtocolException(length + " bytes at " + offset + " lie outside a copy of " + bytes);
        }
        moving();
        Map.Entry<Long, Long> before = ahead.isEmpty() ? null : ahead.lowerEntry(offset + length);
        if (offset < announcedUpTo || (before != null && before.getValue() > offset)) {
            return false;
        }
        if (offset > announcedUpTo) {
            if (ahead.size() >= Limits.COPIES_PER_PEER) {
                throw new ProtocolException("the bytes of a copy come in too many pieces out of order");
            }
            ahead.put(offset, offset + length);
            return true;
        }
        announcedUpTo += length;
        while (!ahead.isEmpty() && ahead.firstKey() == announcedUpTo) {
            announcedUpTo = ahead.pollFirstEntry().getValue();
        }
        return true;
    }

    /** These bytes have arrived: in their blocks, or else in a window, from which the device now takes them. */
    final void arrived(long offset, long length, Staging.@Nullable Window window) {
        if (window == null) {
            landedBytes += length;
            succeedIfComplete();
            return;
        }
        copyOnDevice(new RunPairs(window.runs(length).cursor(0), runs.cursor(offset), length), () -> {
            release(window);
            arrived(offset, length, null);
        });
    }

    final void confirmed(long length) {
        confirmedBytes += length;
        succeedIfComplete();
    }

    private void succeedIfComplete() {
        if (landedBytes == bytes && confirmedBytes == bytes) {
            succeed();
        }
    }
}
