package io.kvbridge.sim;

import io.kvbridge.Plane;
import io.kvbridge.Pool;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** An adopted pool, and where its bytes lie, worked out apart from the bridge's own arithmetic. */
final class SimPool {
    final Node node;
    final boolean onGpu;
    final Ram.Extent extent;
    final Pool pool;
    boolean retiring;

    private final int strideBytes;

    SimPool(Node node, boolean onGpu) {
        this.node = node;
        this.onGpu = onGpu;
        World world = node.world;
        int blockBytes = world.conditions.blockBytes;
        strideBytes = blockBytes + (world.chance(70) ? 0 : 3);
        int planeBytes = strideBytes * Conditions.BLOCKS_PER_POOL;
        extent = world.ram.pool(planeBytes * world.conditions.planes);
        List<Plane> planes = new ArrayList<>();
        for (long offset = 0; offset < extent.bytes; offset += planeBytes) {
            MemorySegment plane = world.ram.segment(extent).asSlice(offset, planeBytes);
            planes.add(
                    onGpu
                            ? Plane.on(node.gpu, plane.address(), blockBytes, strideBytes)
                            : Plane.of(plane, blockBytes, strideBytes));
        }
        pool = node.bridge.adopt(Conditions.BLOCKS_PER_POOL, planes);
    }

    /** Where the bytes of a cut lie in the {@link Ram}; its block positions are taken for ids. */
    int[] offsets(Cut cut) {
        int[] offsets = cut.positions(Conditions.BLOCKS_PER_POOL, strideBytes);
        Arrays.setAll(offsets, i -> extent.offset + offsets[i]);
        return offsets;
    }

    /** Retires it, and frees the memory the moment that this has settled. */
    void retire() {
        retiring = true;
        World world = node.world;
        Watched retirement = world.referee.watch(node, world.atomically(pool::retire), List.of(), Long.MAX_VALUE / 2);
        retirement.mayWaitForReaders = true;
        retirement.whenSettled = _ -> {
            extent.freed = true;
            world.require(
                    !onGpu || node.gpuDevice.allocations() == 0,
                    "use after free: a GPU's staging memory outlives its last pool");
        };
    }
}
