package io.kvbridge.gpu.driver;

import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A driver call that answers through a pointer. */
public interface Output {
    void into(MemorySegment answer) throws IOException;

    /** A pointer, a handle or a size. */
    static long ofLong(Output call) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment answer = arena.allocate(ValueLayout.JAVA_LONG);
            call.into(answer);
            return answer.get(ValueLayout.JAVA_LONG, 0);
        }
    }

    static int ofInt(Output call) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment answer = arena.allocate(ValueLayout.JAVA_INT);
            call.into(answer);
            return answer.get(ValueLayout.JAVA_INT, 0);
        }
    }

    static MemorySegment ofHandle(Output call) throws IOException {
        return Shortage.segmentAt(ofLong(call));
    }

    static String ofText(int maxBytes, Output call) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment answer = arena.allocate(maxBytes + 1L);
            call.into(answer);
            return answer.getString(0);
        }
    }
}
