package io.kvbridge.gpu.levelzero;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.threads.Shortage;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.function.LongConsumer;

/**
 * The handler of SIGSEGV, which closing puts back. Intel's runtime may put its own in front as it starts, and that one
 * calls a wild pointer when two threads fault at once, as a JVM's threads do at a safepoint.
 */
final class FaultHandler implements AutoCloseable {
    private static final int SIGSEGV = 11;
    private static final LongConsumer RESTORE = action -> Libc.sigaction(SIGSEGV, action, 0);
    // More than a struct sigaction, whose fields are never read here.
    private static final long ACTION_BYTES = 512;

    private final MemorySegment saved = Arena.ofAuto().allocate(ACTION_BYTES, Long.BYTES);

    FaultHandler() {
        Libc.sigaction(SIGSEGV, 0, saved.address());
    }

    /** Whether the handler has been replaced since. Its address is the first field of the action. */
    boolean displaced() {
        MemorySegment now = Arena.ofAuto().allocate(ACTION_BYTES, Long.BYTES);
        Libc.sigaction(SIGSEGV, 0, now.address());
        return now.get(JAVA_LONG, 0) != saved.get(JAVA_LONG, 0);
    }

    @Override
    public void close() {
        try {
            Shortage.outlast(saved.address(), RESTORE);
        } finally {
            Reference.reachabilityFence(saved);
        }
    }
}
