package io.kvbridge.internal.device;

import io.kvbridge.internal.libc.Libc;
import io.kvbridge.internal.libc.MemoryFile;
import io.kvbridge.internal.libc.Pages;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Zeroed host memory. Where native access is enabled on Linux it asks for huge pages, which spare scattered
 * blocks a TLB miss each, and it can lie in shared memory. Elsewhere it is a plain arena, so that TCP needs no
 * JVM flag.
 */
final class HostAllocation implements Device.Allocation {
    private static final long PAGE_BYTES = 4096;

    private final MemoryFile file = new MemoryFile();

    @SuppressWarnings("MustBeClosedChecker") // close() closes it
    private final Arena arena = Arena.ofShared();

    private MemorySegment segment = MemorySegment.NULL;
    private @Nullable Pages pages;
    private byte @Nullable [] sharedKey;

    private HostAllocation() {}

    static HostAllocation of(long bytes, int numaNode, boolean shared) throws IOException {
        if (numaNode >= 0 && !Libc.canMap()) {
            throw new IOException("the option numa-node needs Linux, and the JVM flag --enable-native-access");
        }
        HostAllocation made = new HostAllocation();
        Runnable undo = made::close;
        try {
            boolean mapped = Libc.canMap() && (bytes >= Pages.HUGE_BYTES || numaNode >= 0 || shared);
            made.segment = mapped ? made.map(bytes, numaNode, shared) : made.arena.allocate(bytes, PAGE_BYTES);
            return made;
        } catch (OutOfMemoryError e) {
            Retries.insist(undo);
            throw new IOException("there is not enough host memory for " + bytes + " bytes", e);
        } catch (Throwable e) {
            Retries.insist(undo);
            throw e;
        }
    }

    private MemorySegment map(long bytes, int numaNode, boolean shared) throws IOException {
        Pages mapped = Pages.writable(bytes);
        pages = mapped;
        if (shared) {
            sharedKey = file.create(mapped);
        }
        if (numaNode >= 0 && !mapped.preferNode(numaNode)) {
            throw new IOException("the kernel refuses the option numa-node=" + numaNode
                    + "; check 'numactl --hardware', and that a container has CAP_SYS_NICE");
        }
        if (bytes >= Pages.HUGE_BYTES) {
            mapped.adviseHuge();
        }
        return MemorySegment.ofAddress(mapped.address()).reinterpret(bytes, arena, null);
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
    public byte @Nullable [] sharedKey() {
        return sharedKey;
    }

    @Override
    public boolean lazy() {
        return pages != null;
    }

    @Override
    public void back(long address, long bytes) {
        if (pages != null) {
            pages.back(address, bytes);
        }
    }

    @Override
    public void close() {
        file.close();
        Arenas.close(arena);
        if (pages != null && !arena.scope().isAlive()) {
            pages.unmap();
        }
    }
}
