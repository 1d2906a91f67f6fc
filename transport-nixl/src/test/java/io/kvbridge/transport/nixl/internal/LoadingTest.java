package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.doubles.NativeDouble;
import io.kvbridge.spi.Transport;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Each case has a JVM of its own, since a JVM loads one NIXL for life. */
@Timeout(120)
class LoadingTest {
    @Test
    void aMissingLibraryIsAReasonWithItsFix() throws Exception {
        NixlDouble.compile();
        String reason = start(List.of(), "/nowhere/libnixl_capi.so");
        assertTrue(reason.contains("/nowhere/libnixl_capi.so") && reason.contains("KVBRIDGE_NIXL_LIBRARY"), reason);
        assertTrue(start(List.of(), "libm.so.6").contains("lacks nixl_capi_"));
    }

    @Test
    void theLaterAbiIsRefusedBeforeAnyCall() throws Exception {
        NativeDouble later = NixlDouble.compile("-Dnixl_double_set=nixl_capi_mem_free");
        assertTrue(start(List.of(), later.file().toString()).contains("later C ABI"));
    }

    @Test
    void theJvmKeepsItsSignalsAndASecondLibraryIsRefused() throws Exception {
        String first = NixlDouble.compile().file().toString();
        String second = NixlDouble.compile().file().toString();
        List<String> lines = start(List.of(), first, second).lines().toList();
        assertEquals(first + ", backend UCX without tcp, simulated", lines.get(0));
        assertTrue(lines.get(1).contains("already loaded " + first), lines.get(1));
    }

    @Test
    void deniedNativeAccessNamesTheFlag() throws Exception {
        String library = NixlDouble.compile().file().toString();
        assertTrue(
                start(List.of("--illegal-native-access=deny"), library).contains("--enable-native-access=ALL-UNNAMED"));
    }

    static String start(List<String> denial, String... libraries) throws Exception {
        ProcessBuilder builder = JvmCommand.of(Starter.class)
                .flags(denial)
                .arguments(List.of(libraries))
                .builder();
        builder.command().removeIf(word -> !denial.isEmpty() && word.startsWith("--enable-native-access"));
        try (ChildJvm child = ChildJvm.start(builder)) {
            String output = child.process().inputReader(StandardCharsets.UTF_8).readAllAsString();
            assertEquals(0, child.process().waitFor(), output);
            return output;
        }
    }

    /** Starts the path on each library, prints what came of it, and fails if a signal has another handler since. */
    static final class Starter {
        private Starter() {}

        public static void main(String[] libraries) throws Throwable {
            boolean allowed = Starter.class.getModule().isNativeAccessEnabled();
            List<Long> before = allowed ? handlers() : List.of();
            for (String library : libraries) {
                try (Transport transport = new NixlProvider().start(Map.of(NixlOptions.LIBRARY, library))) {
                    System.out.println(transport.description() + (transport.simulated() ? ", simulated" : ""));
                    assertEquals(before, handlers());
                } catch (UnavailableException e) {
                    System.out.println(e.getMessage());
                }
            }
        }

        private static List<Long> handlers() throws Throwable {
            Linker linker = Linker.nativeLinker();
            MethodHandle sigaction = linker.downcallHandle(
                    linker.defaultLookup().findOrThrow("sigaction"),
                    FunctionDescriptor.of(
                            ValueLayout.JAVA_INT, ValueLayout.JAVA_INT, ValueLayout.ADDRESS, ValueLayout.ADDRESS));
            MemorySegment action = Arena.ofAuto().allocate(256, 8);
            List<Long> handlers = new ArrayList<>();
            // HUP, INT, ILL, BUS, FPE, SEGV, USR2 and TERM. The handler is the first field of the action.
            for (int signal : List.of(1, 2, 4, 7, 8, 11, 12, 15)) {
                assertEquals(0, (int) sigaction.invokeExact(signal, MemorySegment.NULL, action));
                handlers.add(action.get(ValueLayout.JAVA_LONG, 0));
            }
            return handlers;
        }
    }
}
