package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.MissingLibraryException;
import io.kvbridge.bindings.NativeLibrary;
import io.kvbridge.bindings.generated.verbs.ibv_device;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The loaded libibverbs. */
public final class Verbs {
    private static final String DMA_BUF_CALL = "ibv_reg_dmabuf_mr";

    private final NativeLibrary library;

    private Verbs(NativeLibrary library) {
        this.library = library;
    }

    public static Verbs load() throws IOException {
        requireHonestDestroy(System.getenv());
        try {
            return new Verbs(NativeLibrary.load(
                    verbs_h.class,
                    NativeLibrary.chosenFile("verbs", "libibverbs.so.1"),
                    Set.of(DMA_BUF_CALL),
                    "install rdma-core 32 or newer (on Debian and Ubuntu, libibverbs1 and ibverbs-providers)"));
        } catch (MissingLibraryException e) {
            throw new UnavailableException(String.valueOf(e.getMessage()));
        }
    }

    /** With either variable, rdma-core reports a queue pair of a departing device as destroyed while it still reads. */
    static void requireHonestDestroy(Map<String, String> environment) throws UnavailableException {
        for (String name : List.of("RDMAV_ALLOW_DISASSOC_DESTROY", "MLX4_DEVICE_FATAL_CLEANUP")) {
            if (!environment.getOrDefault(name, "0").equals("0")) {
                throw new UnavailableException(
                        name + " makes a failed ibv_destroy_qp report success, which is then no proof; unset it");
            }
        }
    }

    public boolean simulated() {
        return library.simulated();
    }

    public boolean hasDmaBuf() {
        return library.has(DMA_BUF_CALL);
    }

    /** Whether the kernel shows any RDMA device. */
    public boolean hasDevices() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment count = arena.allocate(ValueLayout.JAVA_INT);
            free(listDevices(count));
            return count.get(ValueLayout.JAVA_INT, 0) > 0;
        }
    }

    /**
     * Opens the devices whose names are wanted, in the order of their names.
     *
     * @param nics receives them; the caller closes them, even if this throws
     * @param passedOver hears each of the others, and why
     * @throws IOException if a shortage would have kept a device out for good
     */
    public void open(Predicate<String> wanted, List<Nic> nics, Consumer<String> passedOver) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment count = arena.allocate(ValueLayout.JAVA_INT);
            MemorySegment list = listDevices(count);
            try {
                for (int i = 0; i < count.get(ValueLayout.JAVA_INT, 0); i++) {
                    MemorySegment device = list.getAtIndex(verbs_h.C_POINTER, i);
                    String name = ibv_device.name(device).getString(0);
                    if (!wanted.test(name)) {
                        passedOver.accept(name + " is not asked for");
                    } else if (ibv_device.transport_type(device) != verbs_h.IBV_TRANSPORT_IB()) {
                        passedOver.accept(name + " is neither InfiniBand nor RoCE");
                    } else {
                        open(device, name, nics, passedOver);
                    }
                }
            } finally {
                free(list);
            }
        }
        nics.sort(Comparator.comparing(Nic::name));
    }

    private static void open(MemorySegment device, String name, List<Nic> nics, Consumer<String> passedOver)
            throws IOException {
        Nic nic;
        try {
            nic = new Nic(device);
        } catch (VerbsException e) {
            if (e.shortage()) {
                throw new IOException("cannot open " + name + ": " + e.getMessage(), e);
            }
            passedOver.accept(name + ": " + e.getMessage());
            return;
        }
        try {
            nics.add(nic);
        } catch (OutOfMemoryError e) {
            Shortage.outlast(nic, Nic.CLOSE);
            throw e;
        }
    }

    /** With no descriptor to read sysfs by, libibverbs leaves devices out and does not say so. */
    private static MemorySegment listDevices(MemorySegment count) throws IOException {
        Shortage.requireHeadroom();
        MemorySegment list = verbs_h.ibv_get_device_list(count);
        // It fails, rather than finding nothing, on a kernel without RDMA support.
        if (list.address() == 0) {
            count.set(ValueLayout.JAVA_INT, 0, 0);
        }
        return list;
    }

    private static void free(MemorySegment list) {
        if (list.address() != 0) {
            verbs_h.ibv_free_device_list(list);
        }
    }
}
