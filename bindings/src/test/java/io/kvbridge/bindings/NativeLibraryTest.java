package io.kvbridge.bindings;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@EnabledOnOs(OS.LINUX)
class NativeLibraryTest {
    /** Shaped like jextract's output. */
    interface Maths {
        MemorySegment cbrt$address();

        MemorySegment newer_function$address();
    }

    interface Absent {
        MemorySegment absent_function$address();
    }

    @Test
    void aMissingFileIsAReasonWithItsFix() {
        String reason = failure(Absent.class, "libkvbridge-absent.so.1");
        assertTrue(reason.matches("libkvbridge-absent.so.1: .*No such file.*; install it"), reason);
    }

    @Test
    void aMissingFunctionIsAReasonWithItsFix() {
        assertEquals("libm.so.6 lacks absent_function; install it", failure(Absent.class, "libm.so.6"));
    }

    @Test
    void afterAFailureALibraryStillLoadsWhereGeneratedClassesLook() throws IOException {
        failure(Maths.class, "libkvbridge-absent.so.1");
        NativeLibrary library = NativeLibrary.load(Maths.class, "libm.so.6", Set.of("newer_function"), "install it");
        assertTrue(SymbolLookup.loaderLookup().find("cbrt").isPresent());
        assertFalse(library.has("newer_function"));
        assertFalse(library.simulated());
    }

    @ParameterizedTest
    @CsvSource({"Linux,ppc64le", "Mac OS X,amd64"})
    void anotherPlatformIsAReasonThatPointsToTcp(String system, String architecture) {
        String reason = assertThrows(
                        MissingLibraryException.class, () -> NativeLibrary.checkPlatform(system, architecture))
                .getMessage();
        assertTrue(reason.contains(system + " on " + architecture) && reason.contains("tcp"), reason);
    }

    @Test
    void errnoSurvivesTheCall() throws Throwable {
        MethodHandle close = Errno.capturing(
                Linker.nativeLinker().defaultLookup().findOrThrow("close"), FunctionDescriptor.of(JAVA_INT, JAVA_INT));
        MemorySegment state = Errno.allocate(Arena.ofAuto());
        assertEquals(-1, (int) close.invokeExact(state, -1));
        assertTrue(Errno.describe(Errno.of(state)).endsWith("(errno 9)"));
    }

    private static String failure(Class<?> header, String file) {
        return assertThrows(
                        MissingLibraryException.class, () -> NativeLibrary.load(header, file, Set.of(), "install it"))
                .getMessage();
    }
}
