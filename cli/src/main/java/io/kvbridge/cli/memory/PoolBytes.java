package io.kvbridge.cli.memory;

import io.kvbridge.Gpu;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.cli.console.Failure;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lets the CPU read and write a pool's blocks wherever they lie: directly in host memory, and through a buffer on a
 * GPU. One thread at a time may use it.
 */
public final class PoolBytes {
    private static final long WINDOW_BYTES = 4 << 20;

    private final Pool pool;
    private final List<Plane> planes;
    private final @Nullable Gpu gpu;
    private MemorySegment window = MemorySegment.NULL;

    public PoolBytes(Pool pool) {
        this.pool = pool;
        this.planes = pool.planes();
        this.gpu = pool.gpu().orElse(null);
    }

    /** Visits the blocks from {@code from} up to, but without, {@code to}, and adds up what the visitor returns. */
    public long visit(Access access, int plane, int from, int to, Visitor visitor) {
        if (gpu != null) {
            return visitThroughWindow(gpu, access, plane, from, to, visitor);
        }
        long sum = 0;
        for (int block = from; block < to; block++) {
            sum += visitor.visit(block, pool.block(plane, block));
        }
        return sum;
    }

    /** Visits every block of a plane. */
    public long visit(Access access, int plane, Visitor visitor) {
        return visit(access, plane, 0, pool.blockCount(), visitor);
    }

    /** The first few bytes of a block, as they are now: a transfer may be writing to them. */
    public MemorySegment peek(int plane, int block) {
        Plane where = planes.get(plane);
        long length = Math.min(Long.BYTES, where.blockBytes());
        if (gpu == null) {
            return pool.block(plane, block).asSlice(0, length);
        }
        try {
            MemorySegment start = window(length).asSlice(0, length);
            gpu.read(where.address() + block * where.strideBytes(), start);
            return start;
        } catch (IOException e) {
            throw failure(gpu, e);
        }
    }

    private MemorySegment window(long bytes) {
        if (window.byteSize() < bytes) {
            window = Arena.ofAuto().allocate(bytes, Long.BYTES);
        }
        return window;
    }

    private static Failure failure(Gpu device, IOException cause) {
        return Failure.failed(device.kind() + " device " + device.index() + " failed: " + cause.getMessage());
    }

    private long visitThroughWindow(Gpu device, Access access, int plane, int from, int to, Visitor visitor) {
        // The bridge allocated the pool, so a plane's blocks lie side by side.
        long blockBytes = planes.get(plane).blockBytes();
        int perWindow = Math.clamp(WINDOW_BYTES / blockBytes, 1, Integer.MAX_VALUE);
        long sum = 0;
        try {
            for (int first = from, count; first < to; first += count) {
                count = Math.min(perWindow, to - first);
                long address = planes.get(plane).address() + first * blockBytes;
                MemorySegment blocks = window(Math.min(perWindow, pool.blockCount()) * blockBytes)
                        .asSlice(0, count * blockBytes);
                if (access != Access.OVERWRITE) {
                    device.read(address, blocks);
                }
                for (int i = 0; i < count; i++) {
                    sum += visitor.visit(first + i, blocks.asSlice(i * blockBytes, blockBytes));
                }
                if (access != Access.READ) {
                    device.write(blocks, address);
                }
            }
        } catch (IOException e) {
            throw failure(device, e);
        }
        return sum;
    }

    /** What a visitor does with the bytes, which decides the copies that a GPU needs. */
    public enum Access {
        READ,
        OVERWRITE,
        READ_AND_WRITE
    }

    /** Works on one plane of one block. */
    public interface Visitor {
        long visit(int block, MemorySegment bytes);
    }
}
