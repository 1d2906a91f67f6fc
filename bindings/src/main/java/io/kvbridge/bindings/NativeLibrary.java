package io.kvbridge.bindings;

import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A library that is loaded, and has the functions that its generated class calls. Load it before touching any class of
 * its generated package: a class that fails to initialize stays broken for the life of the JVM.
 */
public final class NativeLibrary {
    private static final String DOUBLE_MARK = "kvbridge_test_double";
    private static final String ADDRESS_SUFFIX = "$address";

    // A static initializer would run before the check for a shortage.
    private static @Nullable Map<Class<?>, NativeLibrary> loaded;

    private final long handle;
    private final Path file;

    private NativeLibrary(long handle, Path file) {
        this.handle = handle;
        this.file = file;
    }

    /**
     * The file to load for a library such as {@code cuda}: the system property {@code kvbridge.cuda.library}, or else
     * the environment's {@code KVBRIDGE_CUDA_LIBRARY}, or else its usual name.
     */
    public static String chosenFile(String library, String usualName) {
        String chosen = System.getProperty(
                "kvbridge." + library + ".library",
                System.getenv("KVBRIDGE_" + library.toUpperCase(Locale.ROOT) + "_LIBRARY"));
        return chosen == null || chosen.isBlank() ? usualName : chosen;
    }

    /**
     * Loads a library for the life of the process. A generated class can be bound to one file only, so once a call has
     * succeeded, later ones return the same library. A failure leaves nothing behind, and may be tried again.
     *
     * @param header the generated class of the library's functions, which this does not initialize
     * @param file a path, or a name for the dynamic linker to search for
     * @param optional the functions that older versions lack; ask {@link #has} before calling one
     * @param fix what to tell a user who has no such library, or too old a one
     * @throws MissingLibraryException if it cannot be used here
     * @throws IOException if the process is short of something, so that it may load later
     */
    public static synchronized NativeLibrary load(Class<?> header, String file, Set<String> optional, String fix)
            throws IOException {
        if (loaded == null) {
            loaded = new HashMap<>();
        }
        NativeLibrary library = loaded.get(header);
        if (library == null) {
            checkPlatform(System.getProperty("os.name"), System.getProperty("os.arch"));
            Shortage.requireHeadroom();
            library = open(functions(header), optional, file, fix);
            loaded.put(header, library);
        }
        return library;
    }

    /** Loads a library, if there is one, and binds its calls now, so that a later one cannot take them over. */
    public static void bindIfPresent(String file) {
        try {
            DynamicLinker.open(file);
        } catch (IOException absent) {
            // Then nothing can load it later either.
        }
    }

    public Path file() {
        return file;
    }

    public boolean has(String symbol) {
        return DynamicLinker.find(handle, symbol) != 0;
    }

    /** True if it is a test double. */
    public boolean simulated() {
        return has(DOUBLE_MARK);
    }

    /** Whether this names a function of a generated class, which the loaded library is too old to have. */
    static synchronized boolean lacks(Class<?> header, String function) {
        NativeLibrary library = loaded == null ? null : loaded.get(header);
        return library != null && !library.has(function) && functions(header).contains(function);
    }

    static void checkPlatform(String system, String architecture) throws MissingLibraryException {
        if (!system.equals("Linux") || !(architecture.equals("amd64") || architecture.equals("aarch64"))) {
            throw new MissingLibraryException("the native bindings fit Linux on amd64 and aarch64, and this is "
                    + system + " on " + architecture + "; use host memory and the tcp transport");
        }
    }

    private static List<String> functions(Class<?> header) {
        return Arrays.stream(header.getMethods())
                .map(Method::getName)
                .filter(name -> name.endsWith(ADDRESS_SUFFIX))
                .map(name -> name.substring(0, name.length() - ADDRESS_SUFFIX.length()))
                .sorted()
                .toList();
    }

    private static NativeLibrary open(List<String> functions, Set<String> optional, String file, String fix)
            throws IOException {
        try {
            long handle = DynamicLinker.open(file);
            List<String> missing = functions.stream()
                    .filter(name -> !optional.contains(name) && DynamicLinker.find(handle, name) == 0)
                    .toList();
            if (!missing.isEmpty()) {
                String more = missing.size() == 1 ? "" : " and " + (missing.size() - 1) + " more";
                throw new IOException(file + " lacks " + missing.getFirst() + more);
            }
            // Generated classes see only what System.load has loaded, and that takes no bare name. A function may lie
            // in a library that this one depends on, so every file that holds one is loaded.
            List<Path> files = functions.stream()
                    .mapToLong(name -> DynamicLinker.find(handle, name))
                    .filter(address -> address != 0)
                    .mapToObj(DynamicLinker::fileOf)
                    .distinct()
                    .toList();
            files.forEach(holder -> System.load(holder.toString()));
            return new NativeLibrary(handle, file.contains("/") ? Path.of(file) : files.getFirst());
        } catch (IOException | UnsatisfiedLinkError e) {
            Shortage.ruleOut(e);
            throw new MissingLibraryException(e.getMessage() + "; " + fix);
        } catch (IllegalCallerException e) {
            Module module = NativeLibrary.class.getModule();
            throw new MissingLibraryException("the JVM denies native access; start it with --enable-native-access="
                    + (module.isNamed() ? module.getName() : "ALL-UNNAMED"));
        }
    }
}
