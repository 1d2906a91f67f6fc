package io.kvbridge.doubles;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The double of CUDA's or Level Zero's driver. A JVM can load one of each, so they are made once and shared.
 *
 * <p>A knob is set in this process by {@link #set}, and for a child by the environment: {@code no_ipc} is
 * {@code KVBRIDGE_DOUBLE_NO_IPC}. The environment also takes {@code NAME}, {@code PCI_ID} and
 * {@code COMPUTE_CAPABILITY} after that prefix.
 *
 * <ul>
 *   <li>{@code devices} (2), {@code memory_bytes} (16 GiB)
 *   <li>{@code no_ipc}, {@code no_ipc_open}, {@code no_dma_buf}, {@code no_peer_access}: what the driver refuses
 *   <li>{@code needs_flush}: a CUDA device opened from then on needs a flush after a NIC's writes
 *   <li>{@code capturing}: every CUDA stream is capturing a graph
 *   <li>{@code closes_imports}: Level Zero closes the descriptor that it imports
 *   <li>{@code spare_bytes}: Level Zero gives new memory a dma-buf so much longer, as when it reuses a freed one
 *   <li>{@code stalled}, {@code held_stream}: no work runs, or none on a stream that {@code newest_stream} has named
 *   <li>{@code lost}: every call fails, while the queued work goes on
 *   <li>{@code early_events}: every event reads as done, for a negative control
 *   <li>{@code old_runtime}: a Level Zero device opened from then on cannot import host memory
 *   <li>{@code contained}: in a child's environment, forbids {@code pidfd_getfd} as a container does
 *   <li>to read, what real hardware would suffer from: {@code ruined_captures}, {@code
 *       graphics_mappings} (host memory that no NIC reaches), {@code bus_bytes_on_compute} (tables aside)
 *   <li>{@code strict}: a violation ends the process, for a child whose count no test can read
 *   <li>to read: {@code flushes}, {@code commands} (copies and kernels so far), {@code queued}, {@code live} (objects),
 *       {@code mappings} (of peers' memory), {@code violations} (what would crash a real driver, or corrupt)
 * </ul>
 *
 * <p>A dma-buf is a memfd. It starts at the descriptor's file position, which on Level Zero is always 0.
 */
public final class GpuDouble {
    private static final List<String> SHARED =
            List.of("gpu/knobs.c", "gpu/memory.c", "gpu/streams.c", "-Wl,-Bsymbolic");
    private static final Map<String, GpuDouble> MADE = new HashMap<>();

    private final NativeDouble library;
    private final NativeDouble driver;
    private final Map<String, MethodHandle> controls = new ConcurrentHashMap<>();

    private GpuDouble(NativeDouble library, NativeDouble driver) {
        this.library = library;
        this.driver = driver;
    }

    /** Whether this machine can build the double of {@code cuda} or {@code level-zero}. */
    public static boolean buildable(String kind) {
        return System.getProperty("os.name").equals("Linux")
                && (kind.equals("cuda") ? Cc.finds("cuda", "cuda.h") : Cc.finds("ze", "level_zero/ze_ddi.h"));
    }

    /** Builds it under {@code target/doubles}, and makes this JVM and its child JVMs load it. */
    public static synchronized GpuDouble install(String kind) throws IOException {
        GpuDouble made = MADE.get(kind);
        if (made == null) {
            made = build(kind, Path.of("target", "doubles"));
            made.library.install();
            MADE.put(kind, made);
        }
        return made;
    }

    /** Builds both in the folder that is named, and prints the environment that loads them, one setting a line. */
    public static void main(String[] arguments) throws IOException {
        for (String kind : List.of("cuda", "level-zero")) {
            build(kind, Path.of(arguments[0]))
                    .environment()
                    .forEach((name, file) -> System.out.println(name + "=" + file));
        }
    }

    public Map<String, String> environment() {
        return library.environment();
    }

    /**
     * The file that exports {@code kvbridge_double_device_bytes}, by which a NIC's double reaches device memory.
     */
    public Path driverFile() {
        return driver.file();
    }

    public void set(String knob, long value) {
        call(
                "set",
                FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG),
                Arena.ofAuto().allocateFrom(knob),
                value);
    }

    public long get(String knob) {
        return call(
                "get", FunctionDescriptor.of(JAVA_LONG, ADDRESS), Arena.ofAuto().allocateFrom(knob));
    }

    /**
     * Lets so many calls of a driver function pass, and fails so many after them. It replaces any earlier request.
     */
    public void fail(String function, long passes, long failures) {
        MemorySegment name = Arena.ofAuto().allocateFrom(function);
        call("fail", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG), name, passes, failures);
    }

    /** Device memory as the CPU sees it, behind the driver's back. */
    public MemorySegment bytes(long address, long length) {
        long cpu = call("device_bytes", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG), address, length);
        return MemorySegment.ofAddress(cpu).reinterpret(cpu == 0 ? 0 : length);
    }

    /** Allocates managed memory on device 0. */
    public long managed(long bytes) {
        return call("managed", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG), bytes);
    }

    /** Reserves 64 pieces on device 0, and maps those whose bits are set, as CUDA's virtual memory calls do. */
    public long piecewise(long pieceBytes, long mapped) {
        return call("piecewise", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG), pieceBytes, mapped);
    }

    /** Allocates on device 0 at an offset in a pool of 2 MiB, whose dma-buf it shares, as Intel's driver does. */
    public long pooled(long offset, long bytes) {
        return call("pooled", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG), offset, bytes);
    }

    /** Frees one of those allocations, or one piece. */
    public void free(long address) {
        call("free", FunctionDescriptor.ofVoid(JAVA_LONG), address);
    }

    private static GpuDouble build(String kind, Path folder) throws IOException {
        if (kind.equals("cuda")) {
            NativeDouble cuda = compile("cuda", folder, "gpu/cuda.c");
            return new GpuDouble(cuda, cuda);
        }
        NativeDouble driver = compile("ze", folder, "gpu/ze.c", "gpu/ze_sysman.c", "gpu/ze_unused.c");
        String path = "-DDRIVER=\"" + driver.file() + "\"";
        return new GpuDouble(
                NativeDouble.compile("ze", folder, "gpu/ze_shim.c", path, "-Wl,--no-as-needed", "-lze_loader"), driver);
    }

    private static NativeDouble compile(String library, Path folder, String... sources) throws IOException {
        return NativeDouble.compile(
                library,
                folder,
                Stream.concat(Stream.of(sources), SHARED.stream()).toArray(String[]::new));
    }

    private long call(String name, FunctionDescriptor descriptor, Object... arguments) {
        MethodHandle control =
                controls.computeIfAbsent(name, _ -> driver.control("kvbridge_double_" + name, descriptor));
        try {
            return control.invokeWithArguments(arguments) instanceof Long result ? result : 0;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
