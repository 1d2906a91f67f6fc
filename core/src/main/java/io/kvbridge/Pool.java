package io.kvbridge;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/**
 * Planes times a block count, in host or GPU memory. Block {@code b} is the {@code b}-th slice of every plane.
 */
public interface Pool {
    /** How many blocks there are. Their ids count from 0. */
    int blockCount();

    /** The planes in the order in which views count them. */
    List<Plane> planes();

    /** Where the memory lies; empty for host memory. */
    Optional<Gpu> gpu();

    /**
     * The memory itself of one block of one plane of a host pool. Touch it only while you hold the block; nothing
     * checks that.
     *
     * @throws IllegalStateException if the pool is on a GPU
     */
    MemorySegment block(int plane, int block);

    /**
     * Picks and holds this many blocks that no lease holds; empty if there are too few. They keep whatever bytes they
     * had.
     *
     * <p>The pool knows only of leases. If the engine's own allocator hands out this pool's blocks, use {@link #claim},
     * or this could pick a block that the engine is using.
     *
     * @throws IllegalStateException once the pool retires
     */
    Optional<Lease> lease(int blocks);

    /**
     * Holds the blocks that the engine's allocator names, in this order. Other leases may hold them too. The engine
     * frees them only once the lease is {@linkplain Lease#released released}.
     *
     * @throws ConflictException if one is quarantined, or has an unsettled write from a closed lease
     * @throws IllegalArgumentException if one is out of range or named twice
     * @throws IllegalStateException once the pool retires
     */
    Lease claim(int... blocks);

    /** How many blocks at least one lease holds. */
    int heldBlocks();

    /**
     * Whether a write to the block has yet to settle, under any lease: a transfer's, or one that the engine has
     * declared.
     */
    boolean beingWritten(int block);

    /** As {@link Bridge#dump}, for one block: who holds it, and what they are waiting for. */
    String dump(int block);

    /**
     * Closes the pool's leases, fails its operations and withdraws it from every transport. Once this has settled,
     * nothing can touch the memory: the bridge has freed what it allocated, and the caller may free what it adopted.
     * Without that proof it is quarantined. It cannot be cancelled, and a second call returns the same operation.
     */
    Operation retire();
}
