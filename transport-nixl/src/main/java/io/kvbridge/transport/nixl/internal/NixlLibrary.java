package io.kvbridge.transport.nixl.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.MissingLibraryException;
import io.kvbridge.bindings.NativeLibrary;
import io.kvbridge.bindings.Preload;
import io.kvbridge.bindings.generated.nixl.nixl_h;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds and loads {@code libnixl_capi.so}, and checks that it has the ABI that our header declares. */
final class NixlLibrary {
    static final String FILE = "libnixl_capi.so";

    private static final String FIX =
            "install NIXL's wheel (pip install nixl), or name its libnixl_capi.so in KVBRIDGE_NIXL_LIBRARY";

    /**
     * The ABI has no version call. This function comes with the proposed C API that changes the agent's config.
     */
    private static final String LATER_ABI = "nixl_capi_mem_free";

    private static boolean environmentReady;

    private NixlLibrary() {}

    /** @throws IOException other than {@link UnavailableException} if a shortage kept it from loading this time */
    static synchronized NativeLibrary load(@Nullable String named) throws IOException {
        String file = named != null ? named : NativeLibrary.chosenFile("nixl", "");
        if (System.getProperty("os.name").equals("Linux")) {
            checkNativeAccess();
            prepareEnvironment();
        }
        NativeLibrary library;
        try {
            library = file.isEmpty() ? search() : open(file);
            if (file.contains("/") && !Files.isSameFile(Path.of(file), library.file())) {
                throw new UnavailableException(
                        "this JVM has already loaded " + library.file() + ", and cannot also use " + file);
            }
        } catch (NoSuchFileException e) {
            throw new UnavailableException("there is no " + e.getFile() + "; " + FIX);
        } catch (MissingLibraryException e) {
            throw new UnavailableException(String.valueOf(e.getMessage()));
        }
        Preload.from(NixlProvider.class);
        checkAbi(library);
        return library;
    }

    private static NativeLibrary search() throws IOException {
        try {
            return open(FILE);
        } catch (MissingLibraryException e) {
            return open(Wheels.find().orElseThrow(() -> e).toString());
        }
    }

    private static NativeLibrary open(String file) throws IOException {
        if (Wheels.holds(file)) {
            // UCX makes the wheel's own libibverbs and libnl global, and then may load the system's too. Those would
            // bind to the wheel's functions, and crash the process as it exits.
            NativeLibrary.bindIfPresent("libibverbs.so.1");
        }
        return NativeLibrary.load(nixl_h.class, file, Set.of(), FIX);
    }

    /** Asks first, so that the message can name both modules that need it. */
    private static void checkNativeAccess() throws IOException {
        try {
            var _ = Linker.nativeLinker().downcallHandle(FunctionDescriptor.ofVoid());
        } catch (IllegalCallerException e) {
            throw new UnavailableException("the JVM denies native access; start it with --enable-native-access="
                    + (NixlLibrary.class.getModule().isNamed()
                            ? "io.kvbridge.bindings,io.kvbridge.transport.nixl"
                            : "ALL-UNNAMED"));
        }
    }

    /**
     * UCX reads these as it is loaded. It would take over SIGSEGV, which the JVM relies on, and log to standard
     * output.
     */
    private static void prepareEnvironment() throws IOException {
        if (!environmentReady) {
            Libc.setenv("UCX_HANDLE_ERRORS", "none", true);
            Libc.setenv("UCX_ERROR_SIGNALS", "", true);
            Libc.setenv("UCX_DEBUG_SIGNO", "0", true);
            Libc.setenv("UCX_LOG_FILE", "stderr", false);
            environmentReady = true;
        }
    }

    private static void checkAbi(NativeLibrary library) throws IOException {
        if (library.has(LATER_ABI)) {
            throw new UnavailableException(library.file() + " has a later C ABI than NIXL 1.4's (it exports "
                    + LATER_ABI + "), with another agent config; use NIXL 1.4 or 1.5");
        }
        if (nixl_h.nixl_capi_is_stub()) {
            throw new UnavailableException(library.file() + " is NIXL's stub, which moves nothing; " + FIX);
        }
        if (!memoryTypeName(nixl_h.NIXL_CAPI_MEM_DRAM()).equals("DRAM")
                || !memoryTypeName(nixl_h.NIXL_CAPI_MEM_VRAM()).equals("VRAM")) {
            throw new UnavailableException(
                    library.file() + " numbers its memory types unlike NIXL 1.4; use NIXL 1.4 or 1.5");
        }
    }

    private static String memoryTypeName(int type) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(ADDRESS);
            Status.check(nixl_h.nixl_capi_mem_type_to_string(type, name), "name a memory type");
            return Libc.text(name.get(JAVA_LONG, 0));
        }
    }
}
