package io.kvbridge.internal.value;

import java.nio.charset.StandardCharsets;
import java.time.Duration;

/** The fixed bounds on what callers and peers may ask for. {@code docs/settings.md} lists them. */
public final class Limits {
    public static final int BLOCKS_PER_POOL = 1 << 26;
    public static final int PLANES_PER_POOL = 4096;
    public static final long BYTES_PER_PLANE = 1L << 46;
    public static final int PARTS_PER_GRANT = 4096;
    public static final int PLANES_PER_GRANT = 1 << 18;
    /** A copy's block ids may have to travel in one frame. */
    public static final int BLOCKS_PER_COPY = 1 << 23;

    public static final int FRAME_BYTES = BLOCKS_PER_COPY * Integer.BYTES + (4 << 20);
    public static final int TICKET_CHARS = 1 << 16;
    public static final int NAME_BYTES = 1024;
    public static final int NOTE_BYTES = 64 << 10;
    public static final int NOTES_PER_GRANT = 1024;
    public static final int MESSAGE_BYTES = 1 << 20;
    public static final int TRANSFERS_PER_PEER = 1 << 16;
    public static final int COPIES_PER_PEER = 1 << 16;
    public static final int REQUESTS_PER_PEER = 1024;
    public static final int ROUTES_PER_PEER = 64;
    public static final int PIPES_PER_ROUTE = 32;
    public static final int ADDRESSES = 8;
    public static final int HANDSHAKES = 4096;
    public static final Duration TIMEOUT = Duration.ofDays(366);

    /** The most heap that one peer's unanswered requests may take, and the most that frames waiting for it may. */
    public static final long QUEUED_BYTES_PER_PEER =
            Math.clamp(Runtime.getRuntime().maxMemory() / 8, 8L << 20, 128L << 20);

    private Limits() {}

    /** Returns the value if it lies within the bounds. */
    public static long within(long value, long least, long most, String what) {
        if (value < least || value > most) {
            throw new IllegalArgumentException(what + " must be from " + least + " to " + most + ", but is " + value);
        }
        return value;
    }

    /** Returns the text if its UTF-8 form is short enough. */
    public static String text(String text, int mostBytes, String what) {
        within(text.getBytes(StandardCharsets.UTF_8).length, 0, mostBytes, "the size in bytes of " + what);
        return text;
    }

    public static long nanos(Duration duration, String what) {
        if (!duration.isPositive() || duration.compareTo(TIMEOUT) > 0) {
            throw new IllegalArgumentException(what + " must be positive and at most a year, but is " + duration);
        }
        return duration.toNanos();
    }
}
