package io.kvbridge.store.uring;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.kvbridge.bindings.Errno;
import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.UringCalls;
import io.kvbridge.bindings.generated.uring.io_cqring_offsets;
import io.kvbridge.bindings.generated.uring.io_sqring_offsets;
import io.kvbridge.bindings.generated.uring.io_uring_cqe;
import io.kvbridge.bindings.generated.uring.io_uring_params;
import io.kvbridge.bindings.generated.uring.io_uring_sqe;
import io.kvbridge.bindings.generated.uring.uring_h;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * The two queues that this process shares with the kernel. One thread uses it, and keeps no more requests open
 * than it has entries.
 */
final class Ring implements AutoCloseable {
    private static final VarHandle COUNTER = JAVA_INT.varHandle();

    /** Closing it unmaps the queues, and then closes the ring. */
    private final Arena arena = Arena.ofShared();

    private final MemorySegment errno = Errno.allocate(arena);
    private final int descriptor;
    private final int entries;
    private final MemorySegment submissions;
    private final MemorySegment submissionHead;
    private final MemorySegment submissionTail;
    private final int completionEntries;
    private final MemorySegment completions;
    private final MemorySegment completionHead;
    private final MemorySegment completionTail;

    interface Completions {
        /** The result is a count of bytes, or the negated {@code errno}. */
        void accept(int tag, int result);
    }

    Ring(int wantedEntries) throws IOException {
        try {
            MemorySegment parameters = io_uring_params.allocate(arena);
            int ring = UringCalls.setup(wantedEntries, parameters);
            descriptor = ring;
            MemorySegment _ = MemorySegment.NULL.reinterpret(arena, _ -> Libc.close(ring));
            // The second came with the requests that we use, IORING_OP_READ and IORING_OP_WRITE.
            int needed = uring_h.IORING_FEAT_SINGLE_MMAP() | uring_h.IORING_FEAT_RW_CUR_POS();
            if ((io_uring_params.features(parameters) & needed) != needed) {
                throw new IOException("this kernel's is too old");
            }
            entries = io_uring_params.sq_entries(parameters);
            completionEntries = io_uring_params.cq_entries(parameters);
            MemorySegment sq = io_uring_params.sq_off(parameters);
            MemorySegment cq = io_uring_params.cq_off(parameters);
            MemorySegment queues = map(
                    uring_h.IORING_OFF_SQ_RING(),
                    Math.max(
                            io_sqring_offsets.array(sq) + entries * JAVA_INT.byteSize(),
                            io_cqring_offsets.cqes(cq) + completionEntries * io_uring_cqe.sizeof()));
            submissions = map(uring_h.IORING_OFF_SQES(), entries * io_uring_sqe.sizeof());
            submissionHead = queues.asSlice(io_sqring_offsets.head(sq), JAVA_INT);
            submissionTail = queues.asSlice(io_sqring_offsets.tail(sq), JAVA_INT);
            completions = queues.asSlice(io_cqring_offsets.cqes(cq));
            completionHead = queues.asSlice(io_cqring_offsets.head(cq), JAVA_INT);
            completionTail = queues.asSlice(io_cqring_offsets.tail(cq), JAVA_INT);
            for (int entry = 0; entry < entries; entry++) {
                queues.asSlice(io_sqring_offsets.array(sq)).setAtIndex(JAVA_INT, entry, entry);
            }
            // A filter may allow the one call and forbid the other.
            int result = UringCalls.enter(errno, descriptor, 0, 0);
            if (result < 0) {
                throw new IOException("io_uring_enter failed: " + Errno.describe(-result));
            }
        } catch (IOException | RuntimeException | Error e) {
            arena.close();
            throw e;
        }
    }

    private MemorySegment map(long offset, long bytes) throws IOException {
        long address = UringCalls.map(descriptor, offset, bytes);
        return MemorySegment.ofAddress(address).reinterpret(bytes, arena, _ -> Libc.unmap(address, bytes));
    }

    /**
     * Queues a request for the next {@link #submitAndWait}. The memory must stay until the request's completion.
     */
    void add(boolean reading, int file, MemorySegment memory, long position, int tag) {
        int tail = submissionTail.get(JAVA_INT, 0);
        MemorySegment request = io_uring_sqe.asSlice(submissions, tail & (entries - 1));
        io_uring_sqe.opcode(request, (byte) (reading ? uring_h.IORING_OP_READ() : uring_h.IORING_OP_WRITE()));
        io_uring_sqe.fd(request, file);
        io_uring_sqe.off(request, position);
        io_uring_sqe.addr(request, memory.address());
        io_uring_sqe.len(request, (int) memory.byteSize());
        io_uring_sqe.user_data(request, tag);
        COUNTER.setRelease(submissionTail, 0L, tail + 1);
    }

    /** Returns 0 or an {@code errno}. After a failure, what was not submitted is still queued. */
    int submitAndWait() {
        int queued = submissionTail.get(JAVA_INT, 0) - (int) COUNTER.getAcquire(submissionHead, 0L);
        return Math.max(0, -UringCalls.enter(errno, descriptor, queued, 1));
    }

    /** Hands each completion that is ready over once, even if the taker throws. */
    void reap(Completions taker) {
        for (int head = completionHead.get(JAVA_INT, 0); head != (int) COUNTER.getAcquire(completionTail, 0L); head++) {
            MemorySegment completion = io_uring_cqe.asSlice(completions, head & (completionEntries - 1));
            int tag = (int) io_uring_cqe.user_data(completion);
            int result = io_uring_cqe.res(completion);
            COUNTER.setRelease(completionHead, 0L, head + 1);
            taker.accept(tag, result);
        }
    }

    /** It stops no request, so every one must have completed. */
    @Override
    public void close() {
        arena.close();
    }
}
