package io.kvbridge.gpu.driver;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.bindings.Errno;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** The file descriptors of dma-bufs, on x86-64 Linux. */
public final class Descriptors {
    private static final long CLOSE = 3;
    private static final long FCNTL = 72;
    private static final long PIDFD_OPEN = 434;
    private static final long PIDFD_GETFD = 438;
    private static final long F_DUPFD_CLOEXEC = 1030;
    // The C library has wrappers for the pidfd calls only from version 2.36.
    private static final MethodHandle SYSCALL = Linker.nativeLinker()
            .downcallHandle(
                    Linker.nativeLinker().defaultLookup().findOrThrow("syscall"),
                    FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                    Linker.Option.firstVariadicArg(1),
                    Linker.Option.captureCallState("errno"));

    private Descriptors() {}

    public static int duplicate(int descriptor) throws IOException {
        return call("fcntl", FCNTL, descriptor, F_DUPFD_CLOEXEC);
    }

    /** Duplicates another process's descriptor. */
    public static int takeFrom(long pid, int descriptor) throws IOException {
        int process = call("pidfd_open", PIDFD_OPEN, pid, 0);
        try {
            return call(
                    "pidfd_getfd, which needs Linux 5.6 and the right to ptrace the peer,",
                    PIDFD_GETFD,
                    process,
                    descriptor);
        } finally {
            close(process);
        }
    }

    public static void close(int descriptor) throws IOException {
        call("close", CLOSE, descriptor, 0);
    }

    /** What tells one dma-buf from all others; 0 if the descriptor is closed. */
    public static long inode(int descriptor) throws IOException {
        try {
            return (Long) Files.getAttribute(path(descriptor), "unix:ino");
        } catch (NoSuchFileException closed) {
            return 0;
        }
    }

    public static long bytes(int descriptor) throws IOException {
        return Files.size(path(descriptor));
    }

    private static Path path(int descriptor) {
        return Path.of("/proc/self/fd/" + descriptor);
    }

    private static int call(String name, long number, long first, long second) throws IOException {
        MemorySegment state = Errno.allocate(Arena.ofAuto());
        long result;
        try {
            result = (long) SYSCALL.invokeExact(state, number, first, second, 0L);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
        if (result < 0) {
            throw new IOException(name + " failed: " + Errno.describe(Errno.of(state)));
        }
        return (int) result;
    }
}
