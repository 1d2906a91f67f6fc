package io.kvbridge.internal.engine;

import io.kvbridge.Pool;
import io.kvbridge.internal.device.OpenGpu;
import io.kvbridge.internal.device.PlaneAt;
import io.kvbridge.internal.device.PlaneOverlap;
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

/** Checks a pool's description and gets its memory. That may block, so it runs on the caller's thread with no lock. */
final class PoolMaker {
    /** Some NICs and copy engines are slower on planes that do not start at such a boundary. */
    private static final long PLANE_ALIGNMENT = 256;

    private PoolMaker() {}

    static Pool allocate(Engine engine, @Nullable OpenGpu gpu, int planeCount, long blockBytes, int blocks) {
        checkCounts(planeCount, blocks);
        Limits.within(blockBytes, 1, Limits.BYTES_PER_PLANE / blocks, "a block's length in bytes");
        long planeBytes = Math.ceilDiv(blockBytes * blocks, PLANE_ALIGNMENT) * PLANE_ALIGNMENT;
        Device.Allocation allocation;
        try {
            allocation = device(engine, gpu).allocate(planeBytes * planeCount);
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
            return add(engine, memory(engine, gpu, blocks, planes).owned(), planes, allocation);
        } catch (RuntimeException e) {
            allocation.close();
            throw e;
        }
    }

    static Pool adopt(Engine engine, int blocks, List<PlaneAt> planes) {
        checkCounts(planes.size(), blocks);
        OpenGpu gpu = planes.getFirst().gpu();
        for (int index = 0; index < planes.size(); index++) {
            if (!Objects.equals(planes.get(index).gpu(), gpu)) {
                throw new IllegalArgumentException(
                        "plane " + index + " lies on another device than plane 0; make a pool for each device");
            }
            checkBounds(device(engine, gpu), planes.get(index).area(), index, blocks);
        }
        Memory memory = memory(engine, gpu, blocks, planes);
        if (PlaneOverlap.among(List.of(memory))) {
            throw new IllegalArgumentException(
                    "two of the planes share bytes; check their addresses, lengths and strides");
        }
        return add(engine, memory, planes, null);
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

    private static Device device(Engine engine, @Nullable OpenGpu gpu) {
        return gpu == null ? engine.platform.host() : gpu.device();
    }

    private static Memory memory(Engine engine, @Nullable OpenGpu gpu, int blocks, List<PlaneAt> planes) {
        long generation = engine.platform.random().nextLong();
        return new Memory(
                device(engine, gpu),
                generation,
                blocks,
                planes.stream().map(PlaneAt::area).toList());
    }

    private static Pool add(
            Engine engine, Memory memory, List<PlaneAt> planes, Device.@Nullable Allocation allocation) {
        PoolImpl pool = new PoolImpl(engine, new Region(engine, memory, allocation), planes);
        return engine.monitor.call(() -> {
            engine.requireOpen();
            if (allocation == null && engine.pools.stream().anyMatch(other -> overlap(other.region.memory, memory))) {
                throw new IllegalArgumentException("the planes share bytes with another pool; retire that one first");
            }
            engine.pools.add(pool);
            return pool;
        });
    }

    private static boolean overlap(Memory one, Memory other) {
        return one.device().kind().equals(other.device().kind())
                && one.device().index() == other.device().index()
                && PlaneOverlap.among(List.of(one, other));
    }
}
