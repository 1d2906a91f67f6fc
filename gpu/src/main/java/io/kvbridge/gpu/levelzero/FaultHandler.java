package io.kvbridge.gpu.levelzero;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * The handler of SIGSEGV, which closing puts back. Intel's runtime may put its own in front as it starts, and that one
 * calls a wild pointer when two threads fault at once, as a JVM's threads do at a safepoint.
 */
final class FaultHandler implements AutoCloseable {
    private static final int SIGSEGV = 11;
    // More than a struct sigaction, whose fields are never read here.
    private static final long ACTION_BYTES = 512;
    private static final MethodHandle SIGACTION = Linker.nativeLinker()
            .downcallHandle(
                    Linker.nativeLinker().defaultLookup().findOrThrow("sigaction"),
                    FunctionDescriptor.of(JAVA_INT, JAVA_INT, ADDRESS, ADDRESS));

    private final MemorySegment saved = Arena.ofAuto().allocate(ACTION_BYTES, Long.BYTES);

    FaultHandler() {
        exchange(MemorySegment.NULL, saved);
    }

    @Override
    public void close() {
        exchange(saved, MemorySegment.NULL);
    }

    private static void exchange(MemorySegment next, MemorySegment last) {
        try {
            // It fails only for a bad signal or pointer.
            int _ = (int) SIGACTION.invokeExact(SIGSEGV, next, last);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
