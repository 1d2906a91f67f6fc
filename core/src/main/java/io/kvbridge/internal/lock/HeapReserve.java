package io.kvbridge.internal.lock;

import io.kvbridge.spi.Pause;
import java.lang.ref.SoftReference;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Spare heap, held softly. The JVM frees it before it throws an {@link OutOfMemoryError}, so a step that starts while
 * the reserve exists can nearly always finish. All the bridges of a JVM share one.
 *
 * <p>The thread that filled the heap gets the freed reserve too. So the reserve buys time, and its size must outlast a
 * step that runs with cold caches while that thread allocates at full speed.
 */
public final class HeapReserve {
    /** Small pieces need no contiguous space. */
    private static final int PIECE_BYTES = 64 << 10;

    private static final int MOST_BYTES = 16 << 20;

    /** With less room than this, the heap is short. */
    static final long LEAST_BYTES = Math.clamp(Runtime.getRuntime().maxMemory() / 256, 2 << 20, MOST_BYTES);

    /** Longer than a thread that is filling the heap needs for the freed reserve. */
    private static final long REFILL_DELAY_NANOS = 5_000_000;

    private static final LongSupplier FREE_BYTES = HeapReserve::freeBytes;

    private static volatile @Nullable SoftReference<byte[][]> reserve;

    private HeapReserve() {}

    /** Whether the reserve exists, or could be allocated again. It never throws. */
    public static boolean available() {
        return exists() || refill();
    }

    /** The room that the heap has without another collection. Asking needs no heap, except the first time. */
    public static long freeBytes() {
        Runtime jvm = Runtime.getRuntime();
        return jvm.maxMemory() - jvm.totalMemory() + jvm.freeMemory();
    }

    private static boolean exists() {
        SoftReference<byte[][]> held = reserve;
        return held != null && held.get() != null;
    }

    private static synchronized boolean refill() {
        try {
            if (!exists()) {
                // A reserve made at once from the old one's room would start steps at the very worst moment.
                Pause.nanos(reserve == null ? 0 : REFILL_DELAY_NANOS);
                reserve = null;
                reserve = new SoftReference<>(allocate(FREE_BYTES));
            }
            return true;
        } catch (OutOfMemoryError stillShort) {
            return false;
        }
    }

    /** Takes the least, and then more, up to a quarter of the free room. */
    static byte[][] allocate(LongSupplier freeBytes) {
        byte[][] pieces = new byte[MOST_BYTES / PIECE_BYTES][];
        int taken = 0;
        while (taken < LEAST_BYTES || (taken < MOST_BYTES && freeBytes.getAsLong() > 3L * taken)) {
            pieces[taken / PIECE_BYTES] = new byte[PIECE_BYTES];
            taken += PIECE_BYTES;
        }
        return pieces;
    }
}
