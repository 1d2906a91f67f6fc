package io.kvbridge.internal.observe;

import java.util.OptionalDouble;

/** The bytes that a link has moved, over the time in which it was moving any. Copies that overlap share that time. */
public final class RateMeter {
    /** A shorter copy measures the round trip, and not the link. */
    public static final long MIN_COPY_BYTES = 256 << 10;

    /** What came before this much moving fades away. */
    private static final double MEMORY_NANOS = 2e9;

    private int moving;
    private long sinceNanos;
    private double bytes;
    private double nanos;

    public void begin(long nowNanos) {
        if (moving++ == 0) {
            sinceNanos = nowNanos;
        }
    }

    /** A copy that had begun is over. One that failed moved no bytes, and its time still counts. */
    public void end(long nowNanos, long movedBytes) {
        moving--;
        double kept = Math.min(1, MEMORY_NANOS / nanos);
        bytes = bytes * kept + (double) movedBytes;
        nanos = nanos * kept + (double) Math.max(1, nowNanos - sinceNanos);
        sinceNanos = nowNanos;
    }

    public OptionalDouble gbPerSecond() {
        return bytes > 0 ? OptionalDouble.of(bytes / nanos) : OptionalDouble.empty();
    }
}
