package io.kvbridge.bindings;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.Optional;

/** The C library's {@code dlopen} and its kin. Unlike the JDK's lookups, they say why a library did not load. */
final class DynamicLinker {
    private static final int RTLD_NOW = 2;

    // All are linked before the first call, because linking one would overwrite what dlerror has to say.
    private final MethodHandle dlopen = link("dlopen", FunctionDescriptor.of(ADDRESS, ADDRESS, JAVA_INT));
    private final MethodHandle dlsym = link("dlsym", FunctionDescriptor.of(ADDRESS, ADDRESS, ADDRESS));
    private final MethodHandle dladdr = link("dladdr", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS));
    private final MethodHandle dlerror = link("dlerror", FunctionDescriptor.of(ADDRESS));

    /** Loads a library for the life of the process, or throws with the linker's own words. */
    MemorySegment open(String file) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment library = (MemorySegment) call(dlopen, arena.allocateFrom(file), RTLD_NOW);
            if (library.address() == 0) {
                MemorySegment cause = (MemorySegment) call(dlerror);
                throw new IOException(cause.address() == 0 ? file + " did not load" : text(cause));
            }
            return library;
        }
    }

    Optional<MemorySegment> find(MemorySegment library, String symbol) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment address = (MemorySegment) call(dlsym, library, arena.allocateFrom(symbol));
            return address.address() == 0 ? Optional.empty() : Optional.of(address);
        }
    }

    /** The file that a symbol was loaded from. */
    Path fileOf(MemorySegment symbol) {
        try (Arena arena = Arena.ofConfined()) {
            // Dl_info is four pointers, of which the file's name is the first.
            MemorySegment info = arena.allocate(ADDRESS, 4);
            call(dladdr, symbol, info);
            return Path.of(text(info.get(ADDRESS, 0))).toAbsolutePath();
        }
    }

    private static String text(MemorySegment string) {
        return string.reinterpret(Long.MAX_VALUE).getString(0);
    }

    private static MethodHandle link(String name, FunctionDescriptor descriptor) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), descriptor);
    }

    private static Object call(MethodHandle function, Object... arguments) {
        try {
            return function.invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
