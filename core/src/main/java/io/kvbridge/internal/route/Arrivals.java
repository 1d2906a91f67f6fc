package io.kvbridge.internal.route;

import io.kvbridge.internal.value.Limits;
import java.net.ProtocolException;
import java.util.Map;
import java.util.TreeMap;

/**
 * Which bytes of an attempt the source has announced, so that a repeat counts for nothing. Any thread may call.
 */
final class Arrivals {
    private final long bytes;

    /** Everything below this offset has been announced, and so have the ranges in {@link #ahead}. */
    private long upTo;

    private final TreeMap<Long, Long> ahead = new TreeMap<>();

    Arrivals(long bytes) {
        this.bytes = bytes;
    }

    /** Notes that these bytes are coming. Returns false if any of them already were. */
    synchronized boolean announce(long offset, long length) throws ProtocolException {
        if (offset < 0 || length > bytes - offset) {
            throw new ProtocolException(length + " bytes at " + offset + " lie outside a copy of " + bytes);
        }
        Map.Entry<Long, Long> before = ahead.isEmpty() ? null : ahead.lowerEntry(offset + length);
        if (offset < upTo || (before != null && before.getValue() > offset)) {
            return false;
        }
        if (offset > upTo) {
            if (ahead.size() >= Limits.COPIES_PER_PEER) {
                throw new ProtocolException("the bytes of a copy come in too many pieces out of order");
            }
            ahead.put(offset, offset + length);
            return true;
        }
        upTo += length;
        while (!ahead.isEmpty() && ahead.firstKey() == upTo) {
            upTo = ahead.pollFirstEntry().getValue();
        }
        return true;
    }
}
