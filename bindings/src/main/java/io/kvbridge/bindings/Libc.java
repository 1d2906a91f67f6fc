package io.kvbridge.bindings;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The C library's functions that the JDK lacks, on 64-bit Linux.
 *
 * <p>All of them take and return integers and pointers, which Linux passes in whole registers, so one method handle
 * serves them all. It is linked at the first call and not by a static initializer, so a failure to link can be retried.
 */
public final class Libc {
    private static final long PIDFD_OPEN = 434;
    private static final long PIDFD_GETFD = 438;
    private static final int F_SETFL = 4;
    private static final int F_DUPFD_CLOEXEC = 1030;
    private static final int F_ADD_SEALS = 1033;
    private static final int F_SEAL_SEAL_SHRINK_GROW = 0x7;
    private static final int O_NONBLOCK = 0x800;
    private static final int MFD_CLOEXEC_ALLOW_SEALING = 0x3;
    private static final int PROT_READ_WRITE = 0x3;
    private static final int MAP_PRIVATE_ANONYMOUS_POPULATE = 0x8022;

    private static volatile @Nullable Linked linked;

    /** {@link Linker#downcallHandle(FunctionDescriptor, Linker.Option...)}, called from some module. */
    public interface Downcalls {
        MethodHandle link(FunctionDescriptor descriptor, Linker.Option... options);
    }

    /** @param unreadErrno receives the {@code errno} of calls that do not look at it */
    private record Linked(
            MethodHandle call,
            Map<String, MemorySegment> functions,
            MemorySegment unreadErrno,
            LongConsumer close,
            LongConsumer free) {}

    private Libc() {}

    /** Links with the native access of the caller's module, so that this module needs none. */
    public static synchronized void linkWith(Downcalls downcalls) {
        if (linked == null) {
            MethodHandle call = downcalls.link(
                    FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                    Linker.Option.firstVariadicArg(1),
                    Linker.Option.captureCallState("errno"));
            linked = new Linked(
                    call,
                    new ConcurrentHashMap<>(),
                    Errno.allocate(Arena.ofAuto()),
                    descriptor -> call("close", descriptor, 0, 0),
                    Libc::freeOnce);
        }
    }

    /** Linux frees a descriptor even when {@code close} reports an error, so there is nothing to report. */
    public static void close(int descriptor) {
        Shortage.outlast(descriptor, linked().close);
    }

    public static int duplicate(int descriptor) throws IOException {
        return checked("fcntl", "duplicating a descriptor", descriptor, F_DUPFD_CLOEXEC, 0);
    }

    /** Duplicates another process's descriptor. glibc wraps the two system calls only from version 2.36. */
    public static int duplicateFrom(long pid, int descriptor) throws IOException {
        int process = checked("syscall", "pidfd_open", PIDFD_OPEN, pid, 0);
        try {
            return checked(
                    "syscall",
                    "pidfd_getfd, which needs Linux 5.6 and the right to ptrace the peer (in a container,"
                            + " CAP_SYS_PTRACE),",
                    PIDFD_GETFD,
                    process,
                    descriptor);
        } finally {
            close(process);
        }
    }

    public static void setNonBlocking(int descriptor) throws IOException {
        checked("fcntl", "making a descriptor non-blocking", descriptor, F_SETFL, O_NONBLOCK);
    }

    /** Makes a nameless file in memory whose size nobody can change, so that no mapping of it can fault. */
    public static int sealedMemoryFile(String label, long bytes) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            long name = arena.allocateFrom(label).address();
            int descriptor = checked("memfd_create", "making shared memory", name, MFD_CLOEXEC_ALLOW_SEALING, 0);
            try {
                checked("ftruncate", "sizing shared memory", descriptor, bytes, 0);
                checked("fcntl", "sealing shared memory", descriptor, F_ADD_SEALS, F_SEAL_SEAL_SHRINK_GROW);
                return descriptor;
            } catch (IOException | RuntimeException | Error e) {
                close(descriptor);
                throw e;
            }
        }
    }

    /**
     * Calls {@code process_vm_readv} on two arrays of {@code struct iovec}, which the caller keeps alive.
     *
     * @param errno from {@link Errno#allocate}
     * @return the bytes read, or the negated {@code errno}
     */
    public static long readProcess(
            MemorySegment errno, int pid, long local, int localCount, long remote, int remoteCount) {
        long read = invoke(function("process_vm_readv"), errno, pid, local, localCount, remote, remoteCount);
        return read >= 0 ? read : -Errno.of(errno);
    }

    /** Maps zeroed memory, and faults it in. */
    public static long map(long bytes) throws IOException {
        long address = call("mmap", 0, bytes, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS_POPULATE, -1, 0);
        if (address == -1) {
            throw new IOException("there is no memory to map " + bytes + " bytes");
        }
        return address;
    }

    public static void unmap(long address, long bytes) {
        call("munmap", address, bytes, 0);
    }

    /** 4 KiB on x86-64, and often 64 KiB on aarch64. */
    public static int pageBytes() {
        return (int) call("getpagesize", 0, 0, 0);
    }

    /** Either address may be 0. It fails only for a bad signal or pointer. */
    public static void sigaction(int signal, long newAction, long oldAction) {
        call("sigaction", signal, newAction, oldAction);
    }

    public static void setenv(String name, String value, boolean overwrite) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            long nameAddress = arena.allocateFrom(name).address();
            checked(
                    "setenv",
                    "setting " + name,
                    nameAddress,
                    arena.allocateFrom(value).address(),
                    overwrite ? 1 : 0);
        }
    }

    /** What native code sees now; {@code System.getenv} has the values of the JVM's start. */
    public static @Nullable String getenv(String name) {
        try (Arena arena = Arena.ofConfined()) {
            long value = call("getenv", arena.allocateFrom(name).address(), 0, 0);
            return value == 0 ? null : text(value);
        }
    }

    /**
     * Frees what a library got from {@code malloc}. A preloaded allocator's {@code free} comes before glibc's own.
     */
    public static void free(long address) {
        Shortage.outlast(address, linked().free);
    }

    private static void freeOnce(long address) {
        try (Arena arena = Arena.ofConfined()) {
            long free = call("dlsym", 0, arena.allocateFrom("free").address(), 0);
            invoke(MemorySegment.ofAddress(free), linked().unreadErrno, address, 0, 0, 0, 0);
        }
    }

    /**
     * The C string at an address. It is copied out, since reading it in place needs this module's native access.
     */
    public static String text(long address) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment copy = arena.allocate(JAVA_BYTE, call("strlen", address, 0, 0) + 1);
            call("memcpy", copy.address(), address, copy.byteSize() - 1);
            return copy.getString(0);
        }
    }

    /** Calls a function of up to three arguments, and ignores {@code errno}. */
    static long call(String name, long first, long second, long third) {
        return invoke(function(name), linked().unreadErrno, first, second, third, 0, 0);
    }

    static long call(String name, long a, long b, long c, long d, long e, long f) {
        return invoke(function(name), linked().unreadErrno, a, b, c, d, e, f);
    }

    static MemorySegment function(String name) {
        return linked().functions
                .computeIfAbsent(
                        name, _ -> Linker.nativeLinker().defaultLookup().findOrThrow(name));
    }

    /** Calls a function that returns an {@code int}, which is negative for a failure. */
    static int checked(String name, String attempt, long first, long second, long third) throws IOException {
        return checked(name, attempt, first, second, third, 0, 0);
    }

    static int checked(String name, String attempt, long a, long b, long c, long d, long e) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment errno = Errno.allocate(arena);
            int result = (int) invoke(function(name), errno, a, b, c, d, e);
            if (result < 0) {
                throw new IOException(attempt + " failed: " + Errno.describe(Errno.of(errno)));
            }
            return result;
        }
    }

    private static long invoke(MemorySegment function, MemorySegment errno, long a, long b, long c, long d, long e) {
        return invoke(function, errno, a, b, c, d, e, 0);
    }

    static long invoke(MemorySegment function, MemorySegment errno, long a, long b, long c, long d, long e, long f) {
        try {
            return (long) linked().call.invokeExact(function, errno, a, b, c, d, e, f);
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }

    private static Linked linked() {
        if (linked == null) {
            linkWith((descriptor, options) -> Linker.nativeLinker().downcallHandle(descriptor, options));
        }
        return Objects.requireNonNull(linked);
    }
}
