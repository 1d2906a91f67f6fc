package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.RunPairs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/** One thread's arguments for {@code process_vm_readv}. */
final class ProcessReader implements AutoCloseable {
    /** Small enough for a cancel to take effect within a millisecond, and for threads to end a copy together. */
    private static final long BATCH_BYTES = 1 << 20;

    @SuppressWarnings("MustBeClosedChecker") // close() closes it
    private final Arena arena = Arena.ofConfined();

    private final MemorySegment state = Linux.newCallState(arena);
    private final MemorySegment local = arena.allocate((long) Linux.IOV_MAX * Linux.IOVEC_BYTES, Long.BYTES);
    private final MemorySegment remote = arena.allocate((long) Linux.IOV_MAX * Linux.IOVEC_BYTES, Long.BYTES);
    private int localCount;
    private int remoteCount;
    private long bytes;

    /** Checks that the kernel lets this process read that one. It does so before it looks at the address. */
    static void requirePermission(long pid) throws UnavailableException {
        try (ProcessReader reader = new ProcessReader()) {
            append(reader.local, 0, reader.state.address(), 1);
            append(reader.remote, 0, 0, 1);
            long result = Linux.readProcess(reader.state, (int) pid, reader.local, 1, reader.remote, 1);
            if (result < 0 && result != -Linux.EFAULT) {
                throw new UnavailableException("process_vm_readv is refused (" + Linux.describe((int) -result)
                        + "); it needs the same user, kernel.yama.ptrace_scope 0 or CAP_SYS_PTRACE, and no seccomp"
                        + " filter against it. The ring serves instead");
            }
        }
    }

    /** Takes the next batch of runs. */
    void load(RunPairs runs) {
        localCount = 0;
        remoteCount = 0;
        bytes = 0;
        while (bytes < BATCH_BYTES
                && Math.max(localCount, remoteCount) < Linux.IOV_MAX
                && runs.next(BATCH_BYTES - bytes)) {
            localCount = append(local, localCount, runs.toAddress(), runs.length());
            remoteCount = append(remote, remoteCount, runs.fromAddress(), runs.length());
            bytes += runs.length();
        }
    }

    /** Adds a run, or lengthens the last if it follows on: the kernel pins the pages of each remote one apart. */
    private static int append(MemorySegment vectors, int count, long address, long length) {
        if (count > 0) {
            long lastLength = vectors.getAtIndex(ValueLayout.JAVA_LONG, 2L * count - 1);
            if (vectors.getAtIndex(ValueLayout.JAVA_LONG, 2L * count - 2) + lastLength == address) {
                vectors.setAtIndex(ValueLayout.JAVA_LONG, 2L * count - 1, lastLength + length);
                return count;
            }
        }
        vectors.setAtIndex(ValueLayout.JAVA_LONG, 2L * count, address);
        vectors.setAtIndex(ValueLayout.JAVA_LONG, 2L * count + 1, length);
        return count + 1;
    }

    /** Reads the batch; returns why that failed, or null. */
    @Nullable
    String read(int pid) {
        long read = Linux.readProcess(state, pid, local, localCount, remote, remoteCount);
        if (read == bytes) {
            return null;
        }
        return "process_vm_readv "
                + (read < 0 ? "failed: " + Linux.describe((int) -read) : "read " + read + " of " + bytes + " bytes");
    }

    @Override
    public void close() {
        arena.close();
    }
}
