package io.kvbridge.spi;

import io.kvbridge.internal.libc.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The C library's copy, where native access is enabled. It takes so few instructions that the CPU waits for the misses
 * of many scattered runs at once. The JVM cannot guard it against a closing arena or a shrinking file, so it serves only
 * the bridge's own memory, and raw pointers, of whose life the JVM knows nothing anyway.
 */
final class RawCopy {
    /** No safepoint comes during a call, so none may be long. */
    static final long MAX_BYTES = 256 << 10;

    private static final boolean AVAILABLE = Libc.canCopy();

    private RawCopy() {}

    /** {@code owned} says that the bridge allocated the memory, and so frees it only after the last copy. */
    static boolean serves(MemorySegment memory, boolean owned) {
        return AVAILABLE
                && memory.isNative()
                && (owned || (memory.scope().equals(Arena.global().scope()) && !memory.isMapped()));
    }

    /** The caller has checked both ranges. */
    static void copy(long from, long to, long bytes) {
        Libc.memcpy(to, from, bytes);
    }
}
