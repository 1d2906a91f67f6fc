package io.kvbridge.internal.memory;

import io.kvbridge.Pool;
import io.kvbridge.internal.device.OpenGpu;
import io.kvbridge.internal.device.PlaneAt;
import io.kvbridge.internal.device.PlaneOverlap;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Checks a pool's description and gets its memory. That may block, so it runs on the caller's thread with no
 * lock.
 */
public final class PoolMaker {
    /** Some NICs and copy engines are slower on planes that do not start at such a boundary. */
    private static final long PLANE_ALIGNMENT = 256;

    private interface Allocator {
        Device.Allocation allocate(long bytes) throws IOException;
    }

    private PoolMaker() {}

    public static Pool allocate(Pools pools, @Nullable OpenGpu gpu, int planeCount, long blockBytes, int blocks) {
        return allocate(pools, gpu, device(pools, gpu)::allocatePool, planeCount, blockBytes, blocks);
    }

    public static Pool allocatePinned(Pools pools, OpenGpu gpu, int planeCount, long blockBytes, int blocks) {
        Allocator zeroed = bytes -> {
            Device.Allocation pinned = gpu.device().allocatePinned(bytes);
            Objects.requireNonNull(pinned.segment()).fill((byte) 0);
            return pinned;
        };
        return allocate(pools, null, zeroed, planeCount, blockBytes, blocks);
    }

    private static Pool allocate(
            Pools pools, @Nullable OpenGpu gpu, Allocator allocator, int planeCount, long blockBytes, int blocks) {
        checkCounts(planeCount, blocks);
        Limits.within(blockBytes, 1, Limits.BYTES_PER_PLANE / blocks, "a block's length in bytes");
        long planeBytes = Math.ceilDiv(blockBytes * blocks, PLANE_ALIGNMENT) * PLANE_ALIGNMENT;
        Device.Allocation allocation;
        try {
            allocation = allocator.allocate(planeBytes * planeCount);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot allocate a pool: " + e.getMessage(), e);
        }
        try {
            MemorySegment all = allocation.segment();
            List<PlaneAt> planes = new ArrayList<>();
            for (long offset = 0; planes.size() < planeCount; offset += planeBytes) {
                MemorySegment segment = all == null ? null : all.asSlice(offset, blockBytes * blocks);
                planes.add(new PlaneAt(
                        gpu, new Memory.Area(allocation.address() + offset, blockBytes, blockBytes, segment)));
            }
            return add(pools, memory(pools, gpu, blocks, planes).owned(allocation.sharedKey()), planes, allocation);
        } catch (Throwable e) {
            Retries.close(allocation);
            throw e;
        }
    }

    public static Pool adopt(Pools pools, int blocks, List<PlaneAt> planes) {
        checkCounts(planes.size(), blocks);
        OpenGpu gpu = planes.getFirst().gpu();
        for (int index = 0; index < planes.size(); index++) {
            if (!Objects.equals(planes.get(index).gpu(), gpu)) {
                throw new IllegalArgumentException(
                        "plane " + index + " lies on another device than plane 0; make a pool for each device");
            }
            checkBounds(device(pools, gpu), planes.get(index).area(), index, blocks);
        }
        Memory memory = memory(pools, gpu, blocks, planes);
        if (PlaneOverlap.among(List.of(memory))) {
            throw new IllegalArgumentException(
                    "two of the planes share bytes; check their addresses, lengths and strides");
        }
        return add(pools, memory, planes, null);
    }

    private static void checkCounts(int planes, int blocks) {
        Limits.within(planes, 1, Limits.PLANES_PER_POOL, "the number of planes");
        Limits.within(blocks, 1, Limits.BLOCKS_PER_POOL, "the number of blocks");
    }

    private static void checkBounds(Device device, Memory.Area area, int index, int blocks) {
        Limits.within(area.strideBytes(), 1, Limits.BYTES_PER_PLANE / blocks, "the stride in bytes of plane " + index);
        MemorySegment segment = area.segment();
        if (segment != null && segment.byteSize() < area.extent(blocks)) {
            throw new IllegalArgumentException("plane " + index + " has " + segment.byteSize() + " bytes, but " + blocks
                    + " blocks need " + area.extent(blocks));
        }
        device.checkOwns(area.address(), area.extent(blocks));
    }

    private static Device device(Pools pools, @Nullable OpenGpu gpu) {
        return gpu == null ? pools.host : gpu.device();
    }

    private static Memory memory(Pools pools, @Nullable OpenGpu gpu, int blocks, List<PlaneAt> planes) {

        return new Memory(
                device(pools, gpu),
                pools.newGeneration(),
                blocks,
                planes.stream().map(PlaneAt::area).toList());
    }

    private static Pool add(Pools pools, Memory memory, List<PlaneAt> planes, Device.@Nullable Allocation allocation) {
        Region region = new Region(pools.monitor, pools.workers, memory, allocation);
        return pools.add(new PoolImpl(pools, region, planes, allocation), allocation == null);
    }
}
