package io.kvbridge.bindings;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.invoke.MethodHandle;

/** The {@code errno} of a call, which generated methods lose because the JVM may overwrite it before they return. */
public final class Errno {
    public static final int EPERM = 1;
    public static final int EIO = 5;
    public static final int EFAULT = 14;
    public static final int ENOSYS = 38;

    private static final int EAGAIN = 11;
    private static final int ENOMEM = 12;
    private static final int ENFILE = 23;
    private static final int EMFILE = 24;

    private Errno() {}

    /**
     * Links a generated {@code name$address()} and {@code name$descriptor()} again. The handle takes a segment from
     * {@link #allocate} before the function's own arguments.
     */
    public static MethodHandle capturing(MemorySegment address, FunctionDescriptor descriptor) {
        return Linker.nativeLinker().downcallHandle(address, descriptor, Linker.Option.captureCallState("errno"));
    }

    public static MemorySegment allocate(SegmentAllocator allocator) {
        return allocator.allocate(Linker.Option.captureStateLayout());
    }

    /** What the last call that was given this segment left in {@code errno}. On Linux the segment holds nothing else. */
    public static int of(MemorySegment state) {
        return state.get(JAVA_INT, 0);
    }

    /** Whether it says that memory, descriptors or threads have run short, so that the call may work later. */
    public static boolean isShortage(int errno) {
        return errno == EAGAIN || errno == ENOMEM || errno == ENFILE || errno == EMFILE;
    }

    /** For instance {@code Cannot allocate memory (errno 12)}. */
    public static String describe(int errno) {
        return Libc.text(Libc.call("strerror", errno, 0, 0)) + " (errno " + errno + ")";
    }
}
