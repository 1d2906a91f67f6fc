package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Errno;
import io.kvbridge.bindings.Libc;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/** One thread's arguments for {@code process_vm_readv}. */
final class ProcessReader implements ReadQueue.Reader {
    private static final int IOV_MAX = 1024;
    /** A {@code struct iovec}: an address and a length. */
    private static final long IOVEC_BYTES = 2 * Long.BYTES;
    /** Small enough for a cancel to take effect within a millisecond, and for threads to end a copy together. */
    private static final long BATCH_BYTES = 1 << 20;

    /** Freed with this object, which is reachable for as long as its thread may read. */
    private final Arena arena = Arena.ofAuto();

    private final MemorySegment state = Errno.allocate(arena);
    private final MemorySegment local = arena.allocate(IOV_MAX * IOVEC_BYTES, Long.BYTES);
    private final MemorySegment remote = arena.allocate(IOV_MAX * IOVEC_BYTES, Long.BYTES);
    private int localCount;
    private int remoteCount;
    private long bytes;

    /** Checks that this process may read that one, by reading address 0: the kernel checks rights before addresses. */
    static void requirePermission(long pid) throws IOException {
        ProcessReader reader = new ProcessReader();
        reader.localCount = append(reader.local, 0, reader.state.address(), 1);
        reader.remoteCount = append(reader.remote, 0, 0, 1);
        int errno = (int) -reader.call((int) pid);
        if (Errno.isShortage(errno)) {
            throw new IOException("process_vm_readv failed: " + Errno.describe(errno));
        }
        if (errno > 0 && errno != Errno.EFAULT) {
            throw new UnavailableException("process_vm_readv is refused (" + Errno.describe(errno)
                    + "); it needs the same user, kernel.yama.ptrace_scope 0 or CAP_SYS_PTRACE, and no seccomp"
                    + " filter against it. The path local/ring serves instead");
        }
    }

    @Override
    public void load(RunPairs runs) {
        localCount = 0;
        remoteCount = 0;
        bytes = 0;
        while (bytes < BATCH_BYTES && Math.max(localCount, remoteCount) < IOV_MAX && runs.next(BATCH_BYTES - bytes)) {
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

    @Override
    public @Nullable String read(int pid) {
        long read = call(pid);
        if (read == bytes) {
            return null;
        }
        return "process_vm_readv "
                + (read < 0 ? "failed: " + Errno.describe((int) -read) : "read " + read + " of " + bytes + " bytes");
    }

    private long call(int pid) {
        try {
            return Libc.readProcess(state, pid, local.address(), localCount, remote.address(), remoteCount);
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}
