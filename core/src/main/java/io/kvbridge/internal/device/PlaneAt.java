package io.kvbridge.internal.device;

import io.kvbridge.Plane;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.spi.Memory;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** What a {@link Plane} holds; {@code gpu} is null for host memory. */
public record PlaneAt(@Nullable OpenGpu gpu, Memory.Area area) implements Plane {
    private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});

    public PlaneAt {
        Limits.within(area.blockBytes(), 1, Limits.BYTES_PER_PLANE, "a block's length in bytes");
        Limits.within(area.strideBytes(), area.blockBytes(), Limits.BYTES_PER_PLANE, "a plane's stride in bytes");
    }

    public static PlaneAt onHost(MemorySegment memory, long blockBytes, long strideBytes) {
        if (!memory.isNative()
                || memory.isReadOnly()
                || !memory.isAccessibleBy(STRANGER)
                || !memory.scope().isAlive()) {
            throw new IllegalArgumentException("a plane's memory must be native, writable, open and usable by every"
                    + " thread; allocate it from Arena.ofShared()");
        }
        return new PlaneAt(null, new Memory.Area(memory.address(), blockBytes, strideBytes, memory));
    }

    @Override
    public long address() {
        return area.address();
    }

    @Override
    public long blockBytes() {
        return area.blockBytes();
    }

    @Override
    public long strideBytes() {
        return area.strideBytes();
    }
}
