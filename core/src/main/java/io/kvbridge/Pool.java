package io.kvbridge;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/** Planes times a block count, in host or GPU memory. Block {@code b} is the {@code b}-th slice of every plane. */
public interface Pool {
    int blockCount();

    List<Plane> planes();

    /** Where the memory lies; empty for host memory. */
    Optional<Gpu> gpu();

    /**
     * One block of one plane of a host pool. Touch it only while you hold the block.
     *
     * @throws IllegalStateException if the pool is on a GPU
     */
    MemorySegment block(int plane, int block);

    /** Picks and holds this many blocks that nobody holds; empty if there are too few. */
    Optional<Lease> lease(int blocks);

    /**
     * Holds the blocks that the engine's allocator names, in this order. Other leases may hold them too.
     *
     * @throws ConflictException if one is quarantined, or has an unsettled write from a closed lease
     * @throws IllegalArgumentException if one is out of range or named twice
     */
    Lease claim(int... blocks);

    /** How many blocks at least one lease holds. */
    int heldBlocks();

    /** As {@link Bridge#dump}, for one block: who holds it, and what they are waiting for. */
    String dump(int block);

    /**
     * Closes the pool's leases, fails its operations and withdraws it from every transport. Once this has settled,
     * nothing can touch the memory: the bridge has freed what it allocated, and the caller may free what it adopted.
     * Without that proof it is quarantined. It cannot be cancelled, and a second call returns the same operation.
     */
    Operation retire();
}
