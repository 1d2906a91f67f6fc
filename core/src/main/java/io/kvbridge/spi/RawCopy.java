package io.kvbridge.spi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * The C library's copy, where native access is enabled. It takes so few instructions that the CPU waits for the misses
 * of many scattered runs at once. The JVM cannot guard it against a closing arena or a shrinking file, so it serves only
 * the bridge's own memory, and raw pointers, of whose life the JVM knows nothing anyway.
 */
final class RawCopy {
    /** No safepoint comes during a call, so none may be long. */
    static final long MAX_BYTES = 256 << 10;

    private static final boolean AVAILABLE =
            RawCopy.class.getModule().isNativeAccessEnabled() && ADDRESS.byteSize() == Long.BYTES;

    private RawCopy() {}

    /** {@code owned} says that the bridge allocated the memory, and so frees it only after the last copy. */
    static boolean serves(MemorySegment memory, boolean owned) {
        return AVAILABLE
                && memory.isNative()
                && (owned || (memory.scope().equals(Arena.global().scope()) && !memory.isMapped()));
    }

    /** The caller has checked both ranges. */
    static void copy(long from, long to, long bytes) {
        try {
            Linked.MEMCPY.invokeExact(to, from, bytes);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    /** Loaded only where native access is enabled. */
    private static final class Linked {
        static final MethodHandle MEMCPY = Linker.nativeLinker()
                .downcallHandle(
                        Linker.nativeLinker().defaultLookup().findOrThrow("memcpy"),
                        FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_LONG, JAVA_LONG),
                        Linker.Option.critical(false));
    }
}
