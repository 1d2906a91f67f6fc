package io.kvbridge.internal.io;

import io.kvbridge.internal.device.Arenas;
import io.kvbridge.internal.libc.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One loop's buffers for frames and packed runs. A connection has one only while bytes wait in it, so idle peers cost
 * none.
 */
public final class Buffers implements AutoCloseable {
    /** Large enough to spread a system call's cost, and small enough to stay in the CPU's cache. */
    public static final int DEFAULT_BYTES = 256 << 10;

    private final Arena arena;
    private final int bytes;
    private @Nullable Buffer free;

    /** Allocates buffers of this size, at least 64 bytes, from an arena that it closes. */
    public Buffers(Arena arena, int bytes) {
        this.arena = arena;
        this.bytes = bytes;
    }

    synchronized Buffer take() {
        Buffer taken = free;
        if (taken == null) {
            return new Buffer(Libc.unscoped(arena.allocate(bytes, 64)));
        }
        free = taken.nextFree;
        return taken;
    }

    private synchronized void give(Buffer buffer) {
        buffer.nextFree = free;
        free = buffer;
    }

    @Override
    public void close() {
        Arenas.close(arena);
    }

    /** A queue of bytes, put in through {@code tail} and taken out through {@link #head()}. */
    final class Buffer {
        final MemorySegment memory;
        final ByteBuffer tail;
        private final ByteBuffer head;
        private @Nullable ByteBuffer scratch;
        private @Nullable Buffer nextFree;

        private Buffer(MemorySegment memory) {
            this.memory = memory;
            tail = memory.asByteBuffer();
            head = memory.asByteBuffer();
        }

        ByteBuffer head() {
            return head.limit(tail.position());
        }

        /** An empty buffer on the heap, which goes with this one. Every caller must ask for the same size. */
        ByteBuffer scratch(int scratchBytes) {
            if (scratch == null) {
                scratch = ByteBuffer.allocate(scratchBytes);
            }
            return scratch.clear();
        }

        boolean isEmpty() {
            return head.position() == tail.position();
        }

        /** Moves the waiting bytes to the front. */
        void compact() {
            int waiting = head().remaining();
            MemorySegment.copy(memory, head.position(), memory, 0, waiting);
            tail.clear().position(waiting);
            head.position(0);
        }

        void giveBack() {
            tail.clear();
            head.clear();
            give(this);
        }
    }
}
