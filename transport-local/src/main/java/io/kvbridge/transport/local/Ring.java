package io.kvbridge.transport.local;

import io.kvbridge.spi.RunCursor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * One direction of a pipe, as one of its two ends sees it. An end keeps its own count and only publishes it, and checks
 * the other's, so whatever a peer writes here can garble the stream but cannot lead a copy outside the ring.
 */
final class Ring {
    /** The two counts lie this far apart, so that the cores do not fight over a cache line or its prefetched pair. */
    static final long COUNTS_BYTES = 256;

    private static final VarHandle LONG = ValueLayout.JAVA_LONG.varHandle();

    private final MemorySegment counts;
    private final MemorySegment data;
    private final long capacity;
    private final boolean writes;
    private final long ownOffset;
    private final long peerOffset;
    private volatile long published;
    private long count;

    /** The size of {@code data} is a power of two. */
    Ring(MemorySegment counts, MemorySegment data, boolean writes) {
        this.counts = counts;
        this.data = data;
        this.writes = writes;
        capacity = data.byteSize();
        ownOffset = writes ? 0 : COUNTS_BYTES / 2;
        peerOffset = COUNTS_BYTES / 2 - ownOffset;
    }

    /** Whether this end could move a byte, or would find the ring corrupt. Any thread may ask. */
    boolean ready() {
        return limit() != published;
    }

    /** How many bytes this end can move. */
    long available() throws IOException {
        long bytes = limit() - count;
        if (bytes < 0 || bytes > capacity) {
            throw new IOException("the peer has corrupted the shared ring");
        }
        return bytes;
    }

    private long limit() {
        return (long) LONG.getVolatile(counts, peerOffset) + (writes ? capacity : 0);
    }

    /** Moves as much of the buffer as {@code most} allows, and returns how much. */
    long move(ByteBuffer buffer, long most) {
        long bytes = Math.min(buffer.remaining(), most);
        MemorySegment other = MemorySegment.ofBuffer(buffer);
        for (long done = 0; done < bytes; ) {
            long at = count & (capacity - 1);
            long step = Math.min(bytes - done, capacity - at);
            if (writes) {
                MemorySegment.copy(other, done, data, at, step);
            } else {
                MemorySegment.copy(data, at, other, done, step);
            }
            count += step;
            done += step;
        }
        buffer.position(buffer.position() + (int) bytes);
        return bytes;
    }

    void move(RunCursor runs, long bytes) {
        for (long end = count + bytes; count < end; ) {
            long at = count & (capacity - 1);
            long step = Math.min(end - count, capacity - at);
            if (writes) {
                runs.copyTo(data, at, step);
            } else {
                runs.copyFrom(data, at, step);
            }
            count += step;
        }
    }

    /** Lets the other end see what has been moved. */
    void publish() {
        published = count;
        LONG.setVolatile(counts, ownOffset, count);
    }
}
