package io.kvbridge.transport.rdma.guest;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.LongStream;

/** One block whose every word says which prompt it belongs to and where it lies. */
record Prompt(long number, int bytes) {
    /** What each side writes over a block the moment that it has it back. No word of a prompt starts with it. */
    static final byte MARKER = (byte) 0xee;

    private static final int STEP = 512;

    /** A word in every 512 bytes, which is several for each packet. */
    void write(MemorySegment block) {
        block.fill((byte) 1);
        for (int at = 0; at < bytes; at += STEP) {
            block.set(JAVA_LONG, at, number << 32 | (at + 1));
        }
    }

    boolean isIn(MemorySegment block) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment expected = arena.allocate(bytes, 8);
            write(expected);
            return expected.mismatch(block) < 0;
        }
    }

    /** Whether any of it has landed in a block that was zero. */
    static boolean hasBegun(MemorySegment block) {
        return LongStream.range(0, block.byteSize() / 4096).anyMatch(page -> block.get(JAVA_LONG, page * 4096) != 0);
    }
}
