package io.kvbridge.transport.nixl.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.doubles.Cc;
import io.kvbridge.doubles.NativeDouble;
import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** The double of NIXL in this JVM, and its knobs. The enums follow those in its {@code model.h}. */
@SuppressWarnings("EnumOrdinal")
final class NixlDouble {
    enum Counter {
        AGENTS,
        REQUESTS,
        LISTS,
        REGIONS,
        AGENTS_MADE,
        TCP_AGENTS_MADE,
        POSTS,
        PREPARED_POSTS,
        TINY_READS;

        long get() {
            return (long) call("nixl_double_count", FunctionDescriptor.of(JAVA_LONG, JAVA_INT), ordinal());
        }
    }

    enum Knob {
        STALL,
        BLOCK_POSTS,
        FAIL_POSTS,
        FAIL_DESTROY,
        FAIL_REGISTRATIONS;

        void set(long value) {
            call("nixl_double_set", FunctionDescriptor.ofVoid(JAVA_INT, JAVA_LONG), ordinal(), value);
        }
    }

    static final String HEADERS = "-I" + Path.of("../native-headers/nixl").toAbsolutePath();

    private static final Map<String, MethodHandle> CONTROLS = new ConcurrentHashMap<>();
    private static NativeDouble installed;

    private NixlDouble() {}

    /** Skips the test where it cannot be built. */
    static NativeDouble compile(String... more) throws IOException {
        assumeTrue(Cc.finds("nixl", "sys/prctl.h"), "no C compiler for Linux");
        Stream<String> sources =
                Stream.of("nixl/agent.c", "nixl/metadata.c", "nixl/transfer.c", "nixl/notification.c", HEADERS);
        return NativeDouble.compile(
                "nixl",
                Path.of("target/doubles"),
                Stream.concat(sources, Stream.of(more)).toArray(String[]::new));
    }

    /** Makes it the NIXL of this JVM and its children. */
    static synchronized Path install() throws IOException {
        if (installed == null) {
            installed = compile();
            installed.install();
            NixlLibrary.load(null);
        }
        return installed.file();
    }

    static void resetKnobs() {
        for (Knob knob : Knob.values()) {
            knob.set(0);
        }
    }

    static void assertNothingLeft() {
        for (Counter counter : List.of(Counter.AGENTS, Counter.REQUESTS, Counter.LISTS, Counter.REGIONS)) {
            assertEquals(0, counter.get(), counter + " left");
        }
    }

    private static Object call(String function, FunctionDescriptor descriptor, Object... arguments) {
        try {
            return CONTROLS.computeIfAbsent(function, _ -> installed.control(function, descriptor))
                    .invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
