package io.kvbridge.bindings;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.StructLayout;
import java.lang.invoke.MethodHandle;

/** The {@code errno} of a call, which generated methods lose because the JVM may overwrite it before they return. */
public final class Errno {
    private static final StructLayout STATE = Linker.Option.captureStateLayout();
    private static final long OFFSET = STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));
    private static final MethodHandle STRERROR = Linker.nativeLinker()
            .downcallHandle(
                    Linker.nativeLinker().defaultLookup().findOrThrow("strerror"),
                    FunctionDescriptor.of(ADDRESS, JAVA_INT));

    private Errno() {}

    /**
     * Links a generated {@code name$address()} and {@code name$descriptor()} again. The handle takes a segment from
     * {@link #allocate} before the function's own arguments.
     */
    public static MethodHandle capturing(MemorySegment address, FunctionDescriptor descriptor) {
        return Linker.nativeLinker().downcallHandle(address, descriptor, Linker.Option.captureCallState("errno"));
    }

    public static MemorySegment allocate(SegmentAllocator allocator) {
        return allocator.allocate(STATE);
    }

    /** What the last call that was given this segment left in {@code errno}. */
    public static int of(MemorySegment state) {
        return state.get(JAVA_INT, OFFSET);
    }

    /** For instance {@code Cannot allocate memory (errno 12)}. */
    public static String describe(int errno) {
        try {
            MemorySegment text = (MemorySegment) STRERROR.invokeExact(errno);
            return text.reinterpret(Long.MAX_VALUE).getString(0) + " (errno " + errno + ")";
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
