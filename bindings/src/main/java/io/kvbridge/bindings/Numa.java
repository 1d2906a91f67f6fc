package io.kvbridge.bindings;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/**
 * Where the kernel puts memory. A kernel without NUMA, or a container's filter, refuses these calls, and nothing
 * changes.
 */
public final class Numa {
    private static final int MPOL_DEFAULT = 0;
    private static final int MPOL_PREFERRED = 1;
    private static final int MPOL_F_NODE_ADDR = 0x3;

    private Numa() {}

    /** The node of the page at this address; -1 if it is unknown. */
    public static int nodeOf(long address) {
        return getPolicy(address, MPOL_F_NODE_ADDR);
    }

    /** The node of a device, given its folder in sysfs; -1 if it has none. */
    public static int nodeOf(Path device) throws IOException {
        try {
            return Integer.parseInt(
                    Files.readString(device.resolve("numa_node")).strip());
        } catch (NoSuchFileException | NumberFormatException e) {
            return -1;
        } catch (IOException e) {
            Shortage.ruleOut(e);
            return -1;
        }
    }

    /**
     * Has the pages that this thread faults in come from a node while that has room, unless the thread has a policy
     * already, as under {@code numactl}.
     *
     * @return whether to call {@link #resetPolicy} afterwards
     */
    public static boolean prefer(int node) {
        if (node < 0 || getPolicy(0, 0) != MPOL_DEFAULT) {
            return false;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment mask = arena.allocate(JAVA_LONG, node / Long.SIZE + 1L);
            mask.setAtIndex(JAVA_LONG, node / Long.SIZE, 1L << node);
            // The kernel reads one bit fewer than it is told.
            return setPolicy(MPOL_PREFERRED, mask.address(), mask.byteSize() * Byte.SIZE + 1);
        }
    }

    public static void resetPolicy() {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                setPolicy(MPOL_DEFAULT, 0, 0);
                return;
            } catch (OutOfMemoryError e) {
                Shortage.pauseOrThrow(startNanos, e);
            }
        }
    }

    private static boolean setPolicy(long mode, long mask, long bits) {
        return Libc.call("syscall", x86() ? 238 : 237, mode, mask, bits, 0, 0) == 0;
    }

    private static int getPolicy(long address, int flags) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment answer = arena.allocate(JAVA_INT);
            long result = Libc.call("syscall", x86() ? 239 : 236, answer.address(), 0, 0, address, flags);
            return result == 0 ? answer.get(JAVA_INT, 0) : -1;
        }
    }

    /** glibc does not wrap {@code set_mempolicy} or {@code get_mempolicy}, and aarch64 numbers them otherwise. */
    private static boolean x86() {
        return System.getProperty("os.arch").equals("amd64");
    }
}
