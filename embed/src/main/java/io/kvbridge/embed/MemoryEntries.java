package io.kvbridge.embed;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Lease;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.UnavailableException;
import io.kvbridge.View;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Entries for GPUs, pools and leases. */
final class MemoryEntries {
    /** The fields of a {@code kvb_plane}: address, bytes, block_bytes and stride_bytes. */
    private static final int PLANE_FIELDS = 4;

    private MemoryEntries() {}

    static long gpuOpen(long kind, long index) throws UnavailableException {
        return Handles.add(Gpu.open(Arguments.text(kind), Arguments.toInt(index, "a GPU's index")));
    }

    static long gpuCapturing(long gpu) {
        return Handles.add(Handles.get(gpu, Gpu.class).capturing());
    }

    static long poolAllocate(long handle, long gpu, long planeCount, long blockBytes, long blockCount) {
        Bridge bridge = BridgeEntries.bridge(handle);
        int planes = Arguments.toInt(planeCount, "the number of planes");
        int blocks = Arguments.toInt(blockCount, "the number of blocks");
        return Handles.add(
                gpu == 0
                        ? bridge.allocate(planes, blockBytes, blocks)
                        : bridge.allocate(Handles.get(gpu, Gpu.class), planes, blockBytes, blocks));
    }

    static long poolAdopt(long bridge, long gpu, long blocks, long planes, long count) {
        long[] fields = Arguments.longs(planes, count, PLANE_FIELDS);
        List<Plane> described = new ArrayList<>();
        for (int at = 0; at < fields.length; at += PLANE_FIELDS) {
            described.add(
                    gpu == 0
                            ? Plane.of(Arguments.memory(fields[at], fields[at + 1]), fields[at + 2], fields[at + 3])
                            : Plane.on(Handles.get(gpu, Gpu.class), fields[at], fields[at + 2], fields[at + 3]));
        }
        return Handles.add(
                BridgeEntries.bridge(bridge).adopt(Arguments.toInt(blocks, "the number of blocks"), described));
    }

    static long poolHeldBlocks(long pool) {
        return pool(pool).heldBlocks();
    }

    static long poolBeingWritten(long pool, long block) {
        return Handles.get(pool, Pool.class).beingWritten(Arguments.toInt(block, "a block's id")) ? 1 : 0;
    }

    static long poolDump(long pool, long block) {
        return Handles.addText(pool(pool).dump(Arguments.toInt(block, "a block's id")));
    }

    static long poolRetire(long pool) {
        return Pending.add(pool(pool).retire());
    }

    static long poolLease(long pool, long blocks) {
        return pool(pool)
                .lease(Arguments.toInt(blocks, "the number of blocks"))
                .map(Handles::add)
                .orElse(0L);
    }

    static long poolClaim(long pool, long blocks, long count) {
        return Handles.add(pool(pool).claim(Arguments.ints(blocks, count)));
    }

    static long leaseBlocks(long lease, long to, long capacity) {
        int[] blocks = lease(lease).blocks();
        if (blocks.length <= capacity) {
            Arguments.array(to, blocks.length, Integer.BYTES).copyFrom(MemorySegment.ofArray(blocks));
        }
        return blocks.length;
    }

    static long leaseView(long lease) {
        return Handles.add(lease(lease).view());
    }

    static long leaseWriting(long lease, long view) {
        return Handles.add(lease(lease).writing(Handles.get(view, View.class)));
    }

    static long leaseReleased(long lease) {
        return Pending.add(lease(lease).released());
    }

    private static Pool pool(long handle) {
        return Handles.get(handle, Pool.class);
    }

    private static Lease lease(long handle) {
        return Handles.get(handle, Lease.class);
    }
}
