package io.kvbridge.sim;

import io.kvbridge.spi.RunCursor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** All the memory of all the processes. It knows who may touch each byte of a pool, and notices anybody who does. */
final class Ram {
    static final int BYTES = 4 << 20;

    private static final int POOL_ZONE_BYTES = 16 << 10;

    /** One pool or allocation. */
    static final class Extent {
        final int offset;
        final int bytes;
        boolean freed;

        private Extent(int offset, int bytes) {
            this.offset = offset;
            this.bytes = bytes;
        }
    }

    /** The bytes of pools that an operation is entitled to write. */
    final BitSet writable = new BitSet();
    /** The bytes that operations have changed since they were last filled. */
    final BitSet changed = new BitSet();

    private final World world;
    private final MemorySegment memory;
    private final byte[] lastSeen = new byte[POOL_ZONE_BYTES];
    private final MemorySegment lastSeenSegment = MemorySegment.ofArray(lastSeen);
    private final List<Extent> extents = new ArrayList<>();
    private int poolsEnd;
    private int allocationsEnd = POOL_ZONE_BYTES;

    Ram(World world, MemorySegment memory) {
        this.world = world;
        this.memory = memory;
    }

    Extent pool(int bytes) {
        extents.add(new Extent(poolsEnd, bytes));
        for (int end = poolsEnd + bytes; poolsEnd < end; poolsEnd++) {
            scribble(poolsEnd);
        }
        return extents.getLast();
    }

    Extent allocate(int bytes) {
        extents.add(new Extent(allocationsEnd, bytes));
        allocationsEnd += bytes;
        // What the last schedule left there must not matter to this one.
        segment(extents.getLast()).fill((byte) 0);
        return extents.getLast();
    }

    MemorySegment segment(Extent extent) {
        return memory.asSlice(extent.offset, extent.bytes);
    }

    byte get(int offset) {
        return lastSeen[offset];
    }

    /** The engine's own write. */
    void put(int offset, byte value) {
        memory.set(ValueLayout.JAVA_BYTE, offset, value);
        lastSeen[offset] = value;
        changed.clear(offset);
    }

    /** Reuses a byte for something else. */
    void scribble(int offset) {
        put(offset, (byte) world.random.nextInt());
    }

    /**
     * Takes the byte at a cursor, for a pipe, a puller or a device.
     *
     * @param mayBeReused whether the reader is one that its source cannot stop
     */
    byte load(RunCursor cursor, boolean mayBeReused) {
        long offset = cursor.address() - memory.address();
        if (offset >= 0 && offset < poolsEnd && !world.referee.isHeld((int) offset)) {
            world.reach(Reached.READ_OF_REUSED_BLOCK);
            world.require(mayBeReused, "late read: a block was read after it had come back to its owner");
        }
        byte value = at(cursor).get(ValueLayout.JAVA_BYTE, 0);
        cursor.advance(1);
        return value;
    }

    void store(RunCursor cursor, byte value) {
        at(cursor).set(ValueLayout.JAVA_BYTE, 0, value);
        cursor.advance(1);
    }

    private MemorySegment at(RunCursor cursor) {
        long offset = cursor.address() - memory.address();
        if (offset < 0 || offset >= BYTES) {
            return cursor.segment().asSlice(cursor.offsetInPlane(), 1);
        }
        boolean mapped = false;
        for (Extent extent : extents) {
            mapped |= offset >= extent.offset && offset < extent.offset + extent.bytes && !extent.freed;
        }
        world.require(mapped, "use after free: memory was touched after it had been withdrawn");
        return memory.asSlice(offset, 1);
    }

    /** Finds what has been written to any pool since the last call, by whatever means; false if nothing has. */
    boolean scan() {
        long first = MemorySegment.mismatch(memory, 0, poolsEnd, lastSeenSegment, 0, poolsEnd);
        for (int offset = (int) first; offset >= 0; ) {
            world.require(writable.get(offset), "late write: a byte changed that no operation is entitled to write");
            lastSeen[offset] = memory.get(ValueLayout.JAVA_BYTE, offset);
            changed.set(offset++);
            long next = MemorySegment.mismatch(memory, offset, poolsEnd, lastSeenSegment, offset, poolsEnd);
            offset = next < 0 ? -1 : offset + (int) next;
        }
        return first >= 0;
    }
}
