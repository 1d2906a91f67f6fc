package io.kvbridge.transport.nixl.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import org.jspecify.annotations.Nullable;

/** The C library's calls that NIXL's ABI leans on. */
final class Libc {
    private static final MethodHandle SETENV =
            link("setenv", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT));
    private static final MethodHandle GETENV = link("getenv", FunctionDescriptor.of(ADDRESS, ADDRESS));
    private static final MethodHandle FREE = link("free", FunctionDescriptor.ofVoid(ADDRESS));

    private Libc() {}

    static boolean setenv(String name, String value, boolean overwrite) {
        try (Arena arena = Arena.ofConfined()) {
            return (int) SETENV.invokeExact(arena.allocateFrom(name), arena.allocateFrom(value), overwrite ? 1 : 0)
                    == 0;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    /** What native code sees now; {@code System.getenv} has the values of the JVM's start. */
    static @Nullable String getenv(String name) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment value = (MemorySegment) GETENV.invokeExact(arena.allocateFrom(name));
            return value.address() == 0 ? null : text(value);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static void free(MemorySegment pointer) {
        try {
            FREE.invokeExact(pointer);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static String text(MemorySegment pointer) {
        return pointer.reinterpret(Long.MAX_VALUE).getString(0);
    }

    /** The linker's default lookup would give glibc's own {@code free} even where a preloaded allocator made the blob. */
    private static MethodHandle link(String name, FunctionDescriptor descriptor) {
        Linker linker = Linker.nativeLinker();
        MethodHandle dlsym = linker.downcallHandle(
                linker.defaultLookup().findOrThrow("dlsym"), FunctionDescriptor.of(ADDRESS, ADDRESS, ADDRESS));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment function = (MemorySegment) dlsym.invokeExact(MemorySegment.NULL, arena.allocateFrom(name));
            return linker.downcallHandle(function, descriptor);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
