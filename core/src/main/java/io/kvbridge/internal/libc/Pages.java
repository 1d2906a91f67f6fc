package io.kvbridge.internal.libc;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * A range of addresses that starts at a huge page's boundary. It is zeroed, and costs no memory until it is
 * touched.
 */
public final class Pages {
    public static final long HUGE_BYTES = 2 << 20;

    /** The largest that Linux uses for ordinary pages. */
    private static final long SMALL_BYTES = 64 << 10;

    private static final int PROT_NONE = 0;
    private static final int PROT_READ = 0x1;
    private static final int PROT_READ_WRITE = 0x3;
    private static final int MAP_SHARED_FIXED = 0x11;
    private static final int MAP_PRIVATE_ANONYMOUS = 0x22;
    private static final int MADV_REMOVE = 9;
    private static final int MADV_HUGEPAGE = 14;
    private static final int MADV_POPULATE_WRITE = 23;
    private static final int MADV_COLLAPSE = 25;
    private static final long MPOL_PREFERRED = 1;
    private static final int COLLAPSE_TRIES = 4;

    private final long bytes;
    private long base;
    private boolean shared;

    private Pages(long bytes) {
        long unit = bytes < HUGE_BYTES ? SMALL_BYTES : HUGE_BYTES;
        this.bytes = Math.ceilDiv(bytes, unit) * unit;
    }

    /** Maps private memory. The kernel refuses a size that the machine could never hold. */
    public static Pages writable(long bytes) throws IOException {
        return reserve(bytes, PROT_READ_WRITE);
    }

    /** Only reserves the addresses, for {@link #mapFile}. */
    public static Pages inaccessible(long bytes) throws IOException {
        return reserve(bytes, PROT_NONE);
    }

    private static Pages reserve(long bytes, int protection) throws IOException {
        Pages pages = new Pages(bytes);
        pages.base =
                SystemCalls.callWide("mmap", 0, pages.bytes + HUGE_BYTES, protection, MAP_PRIVATE_ANONYMOUS, -1, 0);
        if (pages.base < 0) {
            throw new IOException("there is not enough host memory for " + bytes + " bytes");
        }
        return pages;
    }

    public long address() {
        return (base + HUGE_BYTES - 1) & -HUGE_BYTES;
    }

    /** What was asked for, rounded up to whole pages. */
    public long bytes() {
        return bytes;
    }

    /** Puts a file in memory in the place of these pages. */
    public void mapFile(int descriptor, boolean writable) throws IOException {
        long result = SystemCalls.callWide(
                "mmap", address(), bytes, writable ? PROT_READ_WRITE : PROT_READ, MAP_SHARED_FIXED, descriptor, 0);
        if (result < 0) {
            throw SystemCalls.failure("mapping shared memory", result);
        }
        shared = writable;
    }

    /** It is only advice: a kernel without huge pages refuses it, and small pages serve. */
    public void adviseHuge() {
        advise(address(), bytes, MADV_HUGEPAGE);
    }

    /** Has the pages come from a NUMA node while that has room. False if the kernel refuses. */
    public boolean preferNode(int node) {
        // glibc does not wrap mbind, and each architecture numbers it in its own way.
        long mbind = switch (System.getProperty("os.arch")) {
            case "amd64" -> 237;
            case "aarch64" -> 235;
            default -> -1;
        };
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment mask = arena.allocate(ValueLayout.JAVA_LONG, node / Long.SIZE + 1L);
            mask.setAtIndex(ValueLayout.JAVA_LONG, node / Long.SIZE, 1L << node);
            // The kernel reads one bit fewer than it is told.
            long bits = mask.byteSize() * Byte.SIZE + 1;
            return SystemCalls.call("syscall", mbind, address(), bytes, MPOL_PREFERRED, mask.address(), bits, 0) == 0;
        }
    }

    /**
     * Gives memory to the huge pages that a range lies in. It changes no byte, so other threads may be using them.
     * On a kernel before Linux 5.14 it does nothing, and each page gets its memory when it is touched.
     */
    public void back(long from, long length) {
        long end = Math.min(from + length, address() + bytes);
        for (long page = from & -HUGE_BYTES; page < end; page += HUGE_BYTES) {
            if (!shared || bytes < HUGE_BYTES || !collapse(page)) {
                advise(page, Math.min(bytes, HUGE_BYTES), MADV_POPULATE_WRITE);
            }
        }
    }

    /**
     * Most systems give shared memory no huge pages when it is touched. From Linux 6.1 on, they do when asked like
     * this.
     */
    private static boolean collapse(long page) {
        // The kernel does not collapse a range that has no page at all.
        advise(page, 1, MADV_POPULATE_WRITE);
        int result = -SystemCalls.EAGAIN;
        for (int tries = 0; tries < COLLAPSE_TRIES && result == -SystemCalls.EAGAIN; tries++) {
            result = advise(page, HUGE_BYTES, MADV_COLLAPSE);
        }
        return result == 0;
    }

    private static int advise(long from, long length, int advice) {
        return SystemCalls.call("madvise", from, length, advice);
    }

    /** Frees the memory, even if another process still has it mapped. A second call does nothing. */
    public void unmap() {
        if (base > 0) {
            if (shared) {
                advise(address(), bytes, MADV_REMOVE);
            }
            SystemCalls.call("munmap", base, bytes + HUGE_BYTES);
            base = 0;
        }
    }
}
