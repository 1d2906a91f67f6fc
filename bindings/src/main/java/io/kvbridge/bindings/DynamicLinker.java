package io.kvbridge.bindings;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;

/** The C library's {@code dlopen} and its kin. Unlike the JDK's lookups, they say why a library did not load. */
final class DynamicLinker {
    private static final int RTLD_NOW = 2;

    private DynamicLinker() {}

    /** Loads a library for the life of the process and returns its handle, or throws with the linker's own words. */
    static long open(String file) throws IOException {
        // Looking a function up overwrites what dlerror has to say, so these are looked up first.
        List.of("dlerror", "strlen", "memcpy").forEach(Libc::function);
        try (Arena arena = Arena.ofConfined()) {
            long library = Libc.call("dlopen", arena.allocateFrom(file).address(), RTLD_NOW, 0);
            if (library == 0) {
                long cause = Libc.call("dlerror", 0, 0, 0);
                throw new IOException(cause == 0 ? file + " did not load" : Libc.text(cause));
            }
            return library;
        }
    }

    /** A symbol's address; 0 if the library lacks it. */
    static long find(long library, String symbol) {
        try (Arena arena = Arena.ofConfined()) {
            return Libc.call("dlsym", library, arena.allocateFrom(symbol).address(), 0);
        }
    }

    /** The file that a symbol was loaded from. */
    static Path fileOf(long symbol) {
        try (Arena arena = Arena.ofConfined()) {
            // Dl_info is four pointers, of which the file's name is the first.
            MemorySegment info = arena.allocate(JAVA_LONG, 4);
            Libc.call("dladdr", symbol, info.address(), 0);
            return Path.of(Libc.text(info.get(JAVA_LONG, 0))).toAbsolutePath();
        }
    }
}
