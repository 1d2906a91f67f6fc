package io.kvbridge.internal.libc;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import org.jspecify.annotations.Nullable;

/**
 * {@code memcpy} and {@code mmap}, where native access is enabled. Without it the core uses plain Java, so TCP needs no
 * JVM flag.
 *
 * <p>A static initializer that fails breaks its class for the life of the JVM. So the linking, which needs heap and a
 * file descriptor, happens in {@link #link}, and can be tried again.
 */
public final class Libc {
    private static final int PROT_READ_WRITE = 0x3;
    private static final int MAP_PRIVATE_ANONYMOUS = 0x22;
    private static final int MADV_HUGEPAGE = 14;
    private static final long MPOL_PREFERRED = 1;

    private record Mapping(MethodHandle mmap, MethodHandle madvise, MethodHandle munmap, MethodHandle syscall) {}

    private static volatile @Nullable MethodHandle linkedMemcpy;
    private static volatile @Nullable Mapping mapping;

    private Libc() {}

    public static boolean canCopy() {
        return Libc.class.getModule().isNativeAccessEnabled() && ValueLayout.ADDRESS.byteSize() == Long.BYTES;
    }

    public static boolean canMap() {
        return canCopy() && "Linux".equals(System.getProperty("os.name"));
    }

    /** Links whatever may be used. Each bridge calls it as it starts, so that no copy has to. */
    public static void link() {
        if (canCopy()) {
            linkMemcpy();
            memcpy(0, 0, 0);
        }
        if (canMap()) {
            mapping();
        }
    }

    /**
     * The same bytes without their arena, where native access allows that. The caller must itself keep them
     * allocated.
     *
     * <p>A vectored call on a socket marks each buffer's arena as in use. If the heap runs out in that call, the JDK
     * leaves the mark behind, and the arena can never be closed.
     */
    public static MemorySegment unscoped(MemorySegment memory) {
        return canCopy() && memory.isNative()
                ? MemorySegment.ofAddress(memory.address()).reinterpret(memory.byteSize())
                : memory;
    }

    /** No safepoint comes during the call, so it must be short. */
    public static void memcpy(long to, long from, long bytes) {
        try {
            Constant.MEMCPY.invokeExact(to, from, bytes);
        } catch (Error | RuntimeException e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    /** Maps zeroed memory, and returns its address; -1 if there is not enough. */
    public static long map(long bytes) {
        return (long) call(mapping().mmap, 0L, bytes, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0L);
    }

    /** It is only advice: a kernel without huge pages refuses it, and small pages serve. */
    public static void adviseHugePages(long address, long bytes) {
        call(mapping().madvise, address, bytes, MADV_HUGEPAGE);
    }

    /** Has the range's pages come from a NUMA node while that has room. False if the kernel refuses. */
    public static boolean preferNode(long address, long bytes, int node) {
        // glibc does not wrap mbind, and each architecture numbers it in its own way.
        long mbind = switch (System.getProperty("os.arch")) {
            case "amd64" -> 237;
            case "aarch64" -> 235;
            default -> -1;
        };
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment mask = arena.allocate(ValueLayout.JAVA_LONG, node / Long.SIZE + 1L);
            mask.setAtIndex(ValueLayout.JAVA_LONG, node / Long.SIZE, 1L << node);
            // The kernel reads one bit fewer than it is told.
            long bits = mask.byteSize() * Byte.SIZE + 1;
            return (long) call(mapping().syscall, mbind, address, bytes, MPOL_PREFERRED, mask.address(), bits, 0L) == 0;
        }
    }

    public static void unmap(long address, long bytes) {
        call(mapping().munmap, address, bytes);
    }

    private static MethodHandle linkMemcpy() {
        MethodHandle handle = linkedMemcpy;
        if (handle == null) {
            ValueLayout word = ValueLayout.JAVA_LONG;
            handle = function("memcpy", FunctionDescriptor.ofVoid(word, word, word), Linker.Option.critical(false));
            linkedMemcpy = handle;
        }
        return handle;
    }

    private static Mapping mapping() {
        Mapping linked = mapping;
        if (linked == null) {
            ValueLayout word = ValueLayout.JAVA_LONG;
            ValueLayout integer = ValueLayout.JAVA_INT;
            linked = new Mapping(
                    function("mmap", FunctionDescriptor.of(word, word, word, integer, integer, integer, word)),
                    function("madvise", FunctionDescriptor.of(integer, word, word, integer)),
                    function("munmap", FunctionDescriptor.of(integer, word, word)),
                    function(
                            "syscall",
                            FunctionDescriptor.of(word, word, word, word, word, word, word, word),
                            Linker.Option.firstVariadicArg(1)));
            mapping = linked;
        }
        return linked;
    }

    private static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), type, options);
    }

    private static Object call(MethodHandle function, Object... arguments) {
        try {
            return function.invokeWithArguments(arguments);
        } catch (Error | RuntimeException e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    /** The compiler inlines a handle only from a constant. After {@link #link} this initializer cannot fail. */
    private static final class Constant {
        static final MethodHandle MEMCPY = linkMemcpy();
    }
}
