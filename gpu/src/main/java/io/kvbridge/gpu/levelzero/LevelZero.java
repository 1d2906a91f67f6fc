package io.kvbridge.gpu.levelzero;

import static io.kvbridge.bindings.generated.ze.ze_h.*;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.MissingLibraryException;
import io.kvbridge.bindings.NativeLibrary;
import io.kvbridge.bindings.Preload;
import io.kvbridge.bindings.generated.ze._ze_context_desc_t;
import io.kvbridge.bindings.generated.ze._ze_device_properties_t;
import io.kvbridge.bindings.generated.ze.ze_h;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.gpu.LevelZeroDevices;
import io.kvbridge.gpu.LevelZeroIpc;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Vendor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Loads and starts Level Zero, and lists the GPUs of all its drivers. */
public final class LevelZero implements Vendor {
    static final String SYNCHRONIZE = "zeDeviceSynchronize";
    static final String TOOK_HANDLER =
            "Intel's compute runtime took SIGSEGV from the JVM while it started, which can crash the process;"
                    + " install version 25.44 or later, or start the JVM with its libjsig.so in LD_PRELOAD";

    private static final Logger LOG = LoggerFactory.getLogger(LevelZero.class);

    private static final Set<String> NEWER = Set.of(SYNCHRONIZE, Sysman.INIT, "zesDriverGet", "zesDeviceGet");
    private static final String FIX = "install Level Zero's loader (libze1) and Intel's compute runtime;"
            + " KVBRIDGE_ZE_LIBRARY names a libze_loader.so.1 that is not on the library path";
    private static final String NO_GPU = "Level Zero sees no GPU; install Intel's compute runtime (libze-intel-gpu1),"
            + " and check access to /dev/dri/renderD* and ZE_AFFINITY_MASK";
    // One for each driver, for the life of the process, so that pinned memory is valid on all that driver's devices.
    private static final Map<Long, MemorySegment> CONTEXTS = new HashMap<>();
    private static final BiConsumer<MemorySegment, MemorySegment> KEEP_CONTEXT =
            (key, made) -> CONTEXTS.put(key.address(), made);

    private static List<MemorySegment> drivers = List.of();
    private static volatile boolean tookFaultHandler;

    private record Found(MemorySegment driver, MemorySegment device) {}

    /** A call that fills an array, or with a null one says how long it must be. */
    interface Listing {
        int into(MemorySegment count, MemorySegment array);
    }

    @Override
    public String kind() {
        return "level-zero";
    }

    @Override
    public int count() throws IOException {
        return gpus().size();
    }

    @Override
    public boolean simulated() throws IOException {
        return load().simulated();
    }

    @Override
    public boolean sharesByProcessId() {
        return true;
    }

    @Override
    public Driver open(int index) throws IOException {
        Found gpu = gpus().get(index);
        return new ZeDriver(new ZeDevice(gpu.driver(), contextOf(gpu.driver()), gpu.device()), load());
    }

    static boolean tookFaultHandler() {
        return tookFaultHandler;
    }

    static void check(int result, String function) throws IOException {
        if (result != ZE_RESULT_SUCCESS()) {
            Map<Integer, String> names = Map.of(
                    ZE_RESULT_ERROR_DEVICE_LOST(), "DEVICE_LOST",
                    ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY(), "OUT_OF_HOST_MEMORY",
                    ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY(), "OUT_OF_DEVICE_MEMORY",
                    ZE_RESULT_ERROR_MODULE_BUILD_FAILURE(), "MODULE_BUILD_FAILURE",
                    ZE_RESULT_ERROR_UNINITIALIZED(), "UNINITIALIZED",
                    ZE_RESULT_ERROR_UNSUPPORTED_FEATURE(), "UNSUPPORTED_FEATURE",
                    ZE_RESULT_ERROR_UNSUPPORTED_SIZE(), "UNSUPPORTED_SIZE",
                    ZE_RESULT_ERROR_INVALID_ARGUMENT(), "INVALID_ARGUMENT");
            String name = names.containsKey(result) ? "ZE_RESULT_ERROR_" + names.get(result) : "error";
            throw new IOException("%s failed with %s (0x%x)".formatted(function, name, result));
        }
    }

    /** Lists handles or structs. Each element is passed to {@code prepare} before the driver fills it. */
    static List<MemorySegment> list(
            MemoryLayout element, Consumer<MemorySegment> prepare, String function, Listing listing)
            throws IOException {
        Arena arena = Arena.ofAuto();
        MemorySegment count = arena.allocate(C_INT);
        check(listing.into(count, MemorySegment.NULL), function);
        if (count.get(C_INT, 0) == 0) {
            return List.of();
        }
        MemorySegment array = arena.allocate(element, count.get(C_INT, 0));
        array.elements(element).forEach(prepare);
        check(listing.into(count, array), function);
        return array.elements(element).limit(count.get(C_INT, 0)).toList();
    }

    static MemorySegment properties(MemorySegment device) throws IOException {
        MemorySegment properties = _ze_device_properties_t.allocate(Arena.ofAuto());
        _ze_device_properties_t.stype(properties, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES());
        check(zeDeviceGetProperties(device, properties), "zeDeviceGetProperties");
        return properties;
    }

    private static List<Found> gpus() throws IOException {
        load();
        List<Found> gpus = new ArrayList<>();
        try {
            for (MemorySegment driver : drivers()) {
                for (MemorySegment device : handles("zeDeviceGet", (count, all) -> zeDeviceGet(driver, count, all))) {
                    if (_ze_device_properties_t.type(properties(device)) == ZE_DEVICE_TYPE_GPU()) {
                        gpus.add(new Found(driver, device));
                    }
                }
            }
        } catch (IOException e) {
            Shortage.ruleOut(e);
            throw new UnavailableException(e.getMessage() + ": " + NO_GPU);
        }
        if (gpus.isEmpty()) {
            throw new UnavailableException(NO_GPU);
        }
        return gpus;
    }

    private static synchronized List<MemorySegment> drivers() throws IOException {
        if (drivers.isEmpty()) {
            // Some loaders start a driver only when it is first listed.
            try (FaultHandler jvms = new FaultHandler()) {
                check(zeInit(ZE_INIT_FLAG_GPU_ONLY()), "zeInit");
                drivers = handles("zeDriverGet", ze_h::zeDriverGet);
                tookFaultHandler = jvms.displaced();
            }
            if (tookFaultHandler) {
                LOG.warn(TOOK_HANDLER);
            }
        }
        return drivers;
    }

    static List<MemorySegment> handles(String function, Listing listing) throws IOException {
        return list(C_POINTER, _ -> {}, function, listing).stream()
                .map(slot -> slot.get(C_POINTER, 0))
                .toList();
    }

    private static synchronized MemorySegment contextOf(MemorySegment driver) throws IOException {
        MemorySegment context = CONTEXTS.get(driver.address());
        if (context == null) {
            MemorySegment description = _ze_context_desc_t.allocate(Arena.ofAuto());
            _ze_context_desc_t.stype(description, ZE_STRUCTURE_TYPE_CONTEXT_DESC());
            context = Output.ofHandle(answer -> check(zeContextCreate(driver, description, answer), "zeContextCreate"));
            Shortage.outlast(driver, context, KEEP_CONTEXT);
        }
        return context;
    }

    private static NativeLibrary load() throws IOException {
        try {
            NativeLibrary library =
                    NativeLibrary.load(ze_h.class, NativeLibrary.chosenFile("ze", "libze_loader.so.1"), NEWER, FIX);
            Preload.from(LevelZeroIpc.class, LevelZeroDevices.class);
            return library;
        } catch (MissingLibraryException e) {
            throw new UnavailableException(String.valueOf(e.getMessage()));
        }
    }
}
