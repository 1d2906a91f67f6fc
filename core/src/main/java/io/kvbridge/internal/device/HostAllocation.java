package io.kvbridge.internal.device;

import io.kvbridge.spi.Device;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/**
 * Zeroed host memory. Where native access is enabled on Linux it asks for huge pages, which spare scattered blocks a
 * TLB miss each. Elsewhere it is a plain arena, so that TCP needs no JVM flag.
 */
final class HostAllocation implements Device.Allocation {
    private static final long PAGE_BYTES = 4096;
    private static final long HUGE_PAGE_BYTES = 2 << 20;
    private static final boolean CAN_MAP =
            HostAllocation.class.getModule().isNativeAccessEnabled() && "Linux".equals(System.getProperty("os.name"));

    private final Arena arena;
    private final MemorySegment segment;

    private HostAllocation(Arena arena, MemorySegment segment) {
        this.arena = arena;
        this.segment = segment;
    }

    @SuppressWarnings("MustBeClosedChecker") // close() closes it
    static HostAllocation of(long bytes) throws IOException {
        Arena arena = Arena.ofShared();
        try {
            boolean huge = CAN_MAP && bytes >= HUGE_PAGE_BYTES;
            return new HostAllocation(arena, huge ? Mapping.map(bytes, arena) : arena.allocate(bytes, PAGE_BYTES));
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
        arena.close();
    }

    /** Loaded only where native access is enabled. */
    private static final class Mapping {
        private static final int PROT_READ_WRITE = 0x3;
        private static final int MAP_PRIVATE_ANONYMOUS = 0x22;
        private static final int MADV_HUGEPAGE = 14;

        private static final ValueLayout INT = ValueLayout.JAVA_INT;
        private static final ValueLayout LONG = ValueLayout.JAVA_LONG;
        private static final MethodHandle MMAP = link("mmap", LONG, LONG, LONG, INT, INT, INT, LONG);
        private static final MethodHandle MADVISE = link("madvise", INT, LONG, LONG, INT);
        private static final MethodHandle MUNMAP = link("munmap", INT, LONG, LONG);

        private static MethodHandle link(String name, MemoryLayout result, MemoryLayout... arguments) {
            Linker linker = Linker.nativeLinker();
            return linker.downcallHandle(
                    linker.defaultLookup().findOrThrow(name), FunctionDescriptor.of(result, arguments));
        }

        static MemorySegment map(long bytes, Arena arena) {
            long mapped = bytes + HUGE_PAGE_BYTES;
            long base = (long) call(MMAP, 0L, mapped, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0L);
            if (base == -1) {
                throw new OutOfMemoryError();
            }
            // It is only advice: a kernel without huge pages refuses it, and small ones serve.
            call(MADVISE, base, mapped, MADV_HUGEPAGE);
            long aligned = (base + HUGE_PAGE_BYTES - 1) & -HUGE_PAGE_BYTES;
            MemorySegment segment =
                    MemorySegment.ofAddress(aligned).reinterpret(bytes, arena, _ -> call(MUNMAP, base, mapped));
            // Fault the pages in now, and not under the first transfer.
            for (long offset = 0; offset < bytes; offset += PAGE_BYTES) {
                segment.set(ValueLayout.JAVA_BYTE, offset, (byte) 0);
            }
            return segment;
        }

        private static Object call(MethodHandle function, Object... arguments) {
            try {
                return function.invokeWithArguments(arguments);
            } catch (Throwable e) {
                throw new IllegalStateException(e);
            }
        }
    }
}
