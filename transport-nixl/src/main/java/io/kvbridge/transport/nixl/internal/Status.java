package io.kvbridge.transport.nixl.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.ToIntFunction;

/**
 * Turns NIXL's status codes into exceptions. The code is nearly always -2, so the message says what was tried.
 */
final class Status {
    private Status() {}

    static int check(int status, String attempt) throws IOException {
        if (status < 0) {
            throw new IOException("NIXL could not " + attempt + " (status " + status + ")");
        }
        return status;
    }

    /** Makes a call that hands back a pointer through an argument. */
    static MemorySegment pointer(String attempt, ToIntFunction<MemorySegment> call) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(ADDRESS);
            check(call.applyAsInt(result), attempt);
            return Shortage.segmentAt(result.get(JAVA_LONG, 0));
        }
    }

    /** Makes a call that hands back a {@code size_t} through an argument. */
    static long size(String attempt, ToIntFunction<MemorySegment> call) throws IOException {
        return pointer(attempt, call).address();
    }
}
