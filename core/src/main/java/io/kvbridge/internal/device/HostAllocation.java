package io.kvbridge.internal.device;

import io.kvbridge.internal.libc.Libc;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Zeroed host memory. Where native access is enabled on Linux it asks for huge pages, which spare scattered blocks a
 * TLB miss each. Elsewhere it is a plain arena, so that TCP needs no JVM flag.
 */
final class HostAllocation implements Device.Allocation {
    private static final long PAGE_BYTES = 4096;
    private static final long HUGE_PAGE_BYTES = 2 << 20;

    private final Arena arena;
    private final MemorySegment segment;

    private HostAllocation(Arena arena, MemorySegment segment) {
        this.arena = arena;
        this.segment = segment;
    }

    @SuppressWarnings("MustBeClosedChecker") // close() closes it
    static HostAllocation of(long bytes, int numaNode) throws IOException {
        if (numaNode >= 0 && !Libc.canMap()) {
            throw new IOException("the option numa-node needs Linux, and the JVM flag --enable-native-access");
        }
        Arena arena = Arena.ofShared();
        try {
            boolean mapped = Libc.canMap() && (bytes >= HUGE_PAGE_BYTES || numaNode >= 0);
            return new HostAllocation(arena, mapped ? map(bytes, numaNode, arena) : arena.allocate(bytes, PAGE_BYTES));
        } catch (IOException e) {
            arena.close();
            throw e;
        } catch (OutOfMemoryError e) {
            arena.close();
            throw new IOException("there is not enough host memory for " + bytes + " bytes", e);
        }
    }

    @Override
    public long address() {
        return segment.address();
    }

    @Override
    public MemorySegment segment() {
        return segment;
    }

    @Override
    public void close() {
        Arenas.close(arena);
    }

    private static MemorySegment map(long bytes, int numaNode, Arena arena) throws IOException {
        long mapped = bytes + HUGE_PAGE_BYTES;
        long base = Libc.map(mapped);
        if (base == -1) {
            throw new OutOfMemoryError();
        }
        MemorySegment segment;
        try {
            if (numaNode >= 0 && !Libc.preferNode(base, mapped, numaNode)) {
                throw new IOException("the kernel refuses the option numa-node=" + numaNode
                        + "; check 'numactl --hardware', and that a container has CAP_SYS_NICE");
            }
            if (bytes >= HUGE_PAGE_BYTES) {
                Libc.adviseHugePages(base, mapped);
            }
            long aligned = (base + HUGE_PAGE_BYTES - 1) & -HUGE_PAGE_BYTES;
            segment = MemorySegment.ofAddress(aligned).reinterpret(bytes, arena, _ -> Libc.unmap(base, mapped));
        } catch (Throwable e) {
            Libc.unmap(base, mapped);
            throw e;
        }
        // Fault the pages in now, and not under the first transfer.
        for (long offset = 0; offset < bytes; offset += PAGE_BYTES) {
            segment.set(ValueLayout.JAVA_BYTE, offset, (byte) 0);
        }
        return segment;
    }
}
