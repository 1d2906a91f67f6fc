package io.kvbridge.doubles;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A compiled stand-in for a native library. Its sources are resources beside this class. It exports the symbol
 * {@code kvbridge_test_double}, by which every result from it is labelled simulated.
 */
public final class NativeDouble {
    private static final Pattern OWN_INCLUDE = Pattern.compile("^#include \"(.+)\"", Pattern.MULTILINE);

    private final String library;
    private final Path file;

    private NativeDouble(String library, Path file) {
        this.library = library;
        this.file = file;
    }

    /**
     * Compiles a double. Check {@link Cc#finds} first, and skip the test where it is false.
     *
     * @param library the name of its folder in {@code native-headers}
     * @param folder where to build, such as {@code target/doubles}
     * @param arguments names of resources that end in {@code .c}, and further options for the compiler
     */
    public static NativeDouble compile(String library, Path folder, String... arguments) throws IOException {
        Path sources = Files.createTempDirectory(Files.createDirectories(folder.toAbsolutePath()), library + "-");
        Path file = sources.resolve("lib" + library + "_double.so");
        List<String> command = new ArrayList<>(
                List.of("-shared", "-fPIC", "-O2", "-g", "-pthread", "-Wall", "-Werror", "-o", file.toString()));
        command.add(extract("mark.c", sources).toString());
        for (String argument : arguments) {
            command.add(argument.endsWith(".c") ? extract(argument, sources).toString() : argument);
        }
        Cc.run(library, command);
        return new NativeDouble(library, file);
    }

    public Path file() {
        return file;
    }

    /** What makes a child process load it in place of the library. */
    public Map<String, String> environment() {
        return Map.of("KVBRIDGE_" + library.toUpperCase(Locale.ROOT) + "_LIBRARY", file.toString());
    }

    /** Makes this JVM load it in place of the library, which must not be loaded yet. */
    public void install() {
        System.setProperty("kvbridge." + library + ".library", file.toString());
    }

    /** Links one of the functions by which a test steers the double. */
    public MethodHandle control(String function, FunctionDescriptor descriptor) {
        MemorySegment address = SymbolLookup.libraryLookup(file, Arena.global()).findOrThrow(function);
        return Linker.nativeLinker().downcallHandle(address, descriptor);
    }

    /** Copies a resource, and those that it includes in quotes, to a folder. */
    private static Path extract(String name, Path folder) throws IOException {
        Path copy = folder.resolve(name).normalize();
        try (InputStream source = NativeDouble.class.getResourceAsStream(name)) {
            if (source != null && !Files.exists(copy)) {
                Files.createDirectories(copy.getParent());
                Files.copy(source, copy);
                for (Matcher include = OWN_INCLUDE.matcher(Files.readString(copy)); include.find(); ) {
                    extract(
                            Path.of(name)
                                    .resolveSibling(include.group(1))
                                    .normalize()
                                    .toString(),
                            folder);
                }
            }
        }
        return copy;
    }
}
