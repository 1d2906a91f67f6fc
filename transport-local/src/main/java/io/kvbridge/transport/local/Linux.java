package io.kvbridge.transport.local;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** The few system calls that the JDK lacks. Their constants are the same on every 64-bit Linux that runs a JDK. */
final class Linux {
    static final int EFAULT = 14;
    static final int IOV_MAX = 1024;
    /** A {@code struct iovec}: an address and a length. */
    static final int IOVEC_BYTES = 2 * Long.BYTES;

    private static final int MFD_CLOEXEC_ALLOW_SEALING = 0x3;
    private static final int F_ADD_SEALS = 1033;
    private static final int F_SEAL_SEAL_SHRINK_GROW = 0x7;

    private static final Linker.Option ERRNO = Linker.Option.captureCallState("errno");
    private static final long ERRNO_OFFSET =
            Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno"));

    private static final MethodHandle MEMFD_CREATE =
            link("memfd_create", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT), ERRNO);
    private static final MethodHandle FTRUNCATE =
            link("ftruncate", FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_LONG), ERRNO);
    private static final MethodHandle FCNTL = link(
            "fcntl",
            FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT),
            ERRNO,
            Linker.Option.firstVariadicArg(2));
    private static final MethodHandle CLOSE = link("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
    private static final MethodHandle STRERROR = link("strerror", FunctionDescriptor.of(ADDRESS, JAVA_INT));
    private static final MethodHandle PROCESS_VM_READV = link(
            "process_vm_readv",
            FunctionDescriptor.of(JAVA_LONG, JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_LONG, JAVA_LONG),
            ERRNO);

    private Linux() {}

    private static MethodHandle link(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), descriptor, options);
    }

    static MemorySegment newCallState(Arena arena) {
        return arena.allocate(Linker.Option.captureStateLayout());
    }

    /** Makes a nameless file in memory whose size nobody can change, so that no mapping of it can fault. */
    static int sealedMemoryFile(String label, long bytes) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = newCallState(arena);
            int descriptor = (int) call(MEMFD_CREATE, state, arena.allocateFrom(label), MFD_CLOEXEC_ALLOW_SEALING);
            if (descriptor >= 0
                    && (int) call(FTRUNCATE, state, descriptor, bytes) == 0
                    && (int) call(FCNTL, state, descriptor, F_ADD_SEALS, F_SEAL_SEAL_SHRINK_GROW) == 0) {
                return descriptor;
            }
            if (descriptor >= 0) {
                close(descriptor);
            }
            throw new IOException("cannot make shared memory: " + describe(errno(state)));
        }
    }

    static void close(int descriptor) {
        call(CLOSE, descriptor);
    }

    /** Returns the bytes read, or the negated {@code errno}. */
    static long readProcess(
            MemorySegment state, int pid, MemorySegment local, int localCount, MemorySegment remote, int remoteCount) {
        try {
            long read = (long)
                    PROCESS_VM_READV.invokeExact(state, pid, local, (long) localCount, remote, (long) remoteCount, 0L);
            return read >= 0 ? read : -errno(state);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    static String describe(int errno) {
        return ((MemorySegment) call(STRERROR, errno))
                .reinterpret(Long.MAX_VALUE)
                .getString(0);
    }

    private static int errno(MemorySegment state) {
        return state.get(JAVA_INT, ERRNO_OFFSET);
    }

    private static Object call(MethodHandle function, Object... arguments) {
        try {
            return function.invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }
}
