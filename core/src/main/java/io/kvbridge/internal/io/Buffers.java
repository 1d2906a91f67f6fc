package io.kvbridge.internal.io;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/** The buffers for frames and packed runs. A connection has one only while bytes wait in it, so idle peers cost none. */
public final class Buffers implements AutoCloseable {
    /** Large enough to spread a system call's cost, and small enough to stay in the CPU's cache. */
    public static final int DEFAULT_BYTES = 256 << 10;

    private final Arena arena;
    private final int bytes;
    private final ArrayDeque<Buffer> free = new ArrayDeque<>();

    /** Allocates buffers of this size, at least 64 bytes, from an arena that it closes. */
    public Buffers(Arena arena, int bytes) {
        this.arena = arena;
        this.bytes = bytes;
    }

    Buffer take() {
        return free.isEmpty() ? new Buffer(arena.allocate(bytes, 64)) : free.pop();
    }

    void give(Buffer buffer) {
        buffer.tail.clear();
        buffer.head.clear();
        free.push(buffer);
    }

    @Override
    public void close() {
        arena.close();
    }

    /** A queue of bytes, put in through {@code tail} and taken out through {@link #head()}. */
    static final class Buffer {
        final MemorySegment memory;
        final ByteBuffer tail;
        private final ByteBuffer head;

        private Buffer(MemorySegment memory) {
            this.memory = memory;
            tail = memory.asByteBuffer();
            head = memory.asByteBuffer();
        }

        ByteBuffer head() {
            return head.limit(tail.position());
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
    }
}
