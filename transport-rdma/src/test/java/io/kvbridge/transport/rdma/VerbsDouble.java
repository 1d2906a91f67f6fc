package io.kvbridge.transport.rdma;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.doubles.Cc;
import io.kvbridge.doubles.NativeDouble;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;

/** The verbs double, loaded in place of libibverbs. {@code verbs_double.h} lists its settings and counts. */
final class VerbsDouble {
    private static NativeDouble library;
    private static MethodHandle set;
    private static MethodHandle get;
    private static MethodHandle reset;

    private VerbsDouble() {}

    static boolean available() {
        return library != null
                || (System.getProperty("os.name").equals("Linux") && Cc.finds("verbs", "infiniband/verbs.h"));
    }

    static synchronized NativeDouble load() throws IOException {
        if (library == null) {
            // The double's own names must not be taken from another double in the process.
            library = NativeDouble.compile(
                    "verbs", Path.of("target/doubles"), "verbs/devices.c", "verbs/queues.c", "-Wl,-Bsymbolic");
            library.install();
            set = library.control("verbs_double_set", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG));
            get = library.control("verbs_double_get", FunctionDescriptor.of(JAVA_LONG, ADDRESS));
            reset = library.control("verbs_double_reset", FunctionDescriptor.ofVoid(ADDRESS, ADDRESS));
        }
        return library;
    }

    /** {@code gpuDouble} is the file of the GPU double whose memory the devices reach, or empty. */
    static void reset(Path sysfs, String gpuDouble) throws IOException {
        load();
        call(reset, text(sysfs.toString()), text(gpuDouble));
    }

    static void set(String name, long value) {
        call(set, text(name), value);
    }

    static long count(String name) {
        return (long) call(get, text(name));
    }

    private static MemorySegment text(String text) {
        return Arena.ofAuto().allocateFrom(text);
    }

    private static Object call(MethodHandle function, Object... arguments) {
        try {
            return function.invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
