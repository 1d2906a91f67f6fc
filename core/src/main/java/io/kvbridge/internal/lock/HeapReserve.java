package io.kvbridge.internal.lock;

import java.lang.ref.SoftReference;
import org.jspecify.annotations.Nullable;

/**
 * Spare heap, held softly. The JVM frees it before it throws an {@link OutOfMemoryError}, so a step that starts while
 * the reserve exists can nearly always finish. All the bridges of a JVM share one.
 */
public final class HeapReserve {
    /** Small pieces need no contiguous space. */
    private static final int PIECE_BYTES = 64 << 10;

    static final long BYTES = Math.clamp(Runtime.getRuntime().maxMemory() / 256, 2 << 20, 16 << 20);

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
                reserve = new SoftReference<>(new byte[(int) (BYTES / PIECE_BYTES)][PIECE_BYTES]);
            }
            return true;
        } catch (OutOfMemoryError stillShort) {
            return false;
        }
    }
}
