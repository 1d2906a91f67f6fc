package io.kvbridge.transport.rdma.verbs;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.kvbridge.bindings.generated.verbs.ibv_context_ops;
import io.kvbridge.bindings.generated.verbs.ibv_send_wr;
import io.kvbridge.bindings.generated.verbs.ibv_sge;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * Work requests that are linked once and filled again for every post, so that a read mostly costs two stores. Only the last
 * of a chain is signalled: reads complete in order, so its completion stands for them all. One thread uses it.
 */
public final class ReadChain {
    /** The most reads in a chain. */
    public static final int CAPACITY = 64;

    // A constant segment of all memory lets the compiler drop the checks of bounds, liveness and thread.
    private static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    // Each request is followed by its one scatter entry.
    private static final long ENTRY = ibv_send_wr.sizeof();
    private static final long SLOT_BYTES = ENTRY + ibv_sge.sizeof();
    private static final long TAG = ibv_send_wr.wr_id$offset();
    private static final long NEXT = ibv_send_wr.next$offset();
    private static final long FLAGS = ibv_send_wr.send_flags$offset();
    private static final long READ = ibv_send_wr.wr$offset() + ibv_send_wr.wr.rdma$offset();
    private static final long FROM = READ + ibv_send_wr.wr.rdma.remote_addr$offset();
    private static final long FROM_KEY = READ + ibv_send_wr.wr.rdma.rkey$offset();
    private static final long TO = ENTRY + ibv_sge.addr$offset();
    private static final long TO_KEY = ENTRY + ibv_sge.lkey$offset();
    private static final long LENGTH = ENTRY + ibv_sge.length$offset();

    /** Freed with this object, which its thread keeps in a field. */
    private final Arena arena = Arena.ofAuto();

    private final MemorySegment slots = unscoped(CAPACITY * SLOT_BYTES);
    private final MemorySegment empty = unscoped(ibv_send_wr.sizeof());
    private final MemorySegment refused = unscoped(Long.BYTES);
    private final long base = slots.address();

    // So many reads, from the first on, are known to have these keys and this length.
    private int shapedReads;
    private int shapeRemoteKey;
    private int shapeLocalKey;
    private int shapeBytes;

    public ReadChain() {
        for (int i = 0; i < CAPACITY; i++) {
            MemorySegment request = slots.asSlice(i * SLOT_BYTES);
            ibv_send_wr.opcode(request, verbs_h.IBV_WR_RDMA_READ());
            ibv_send_wr.num_sge(request, 1);
            ibv_send_wr.sg_list(request, request.asSlice(ENTRY));
            ibv_send_wr.next(request, request.asSlice(SLOT_BYTES));
        }
        ibv_send_wr.opcode(empty, verbs_h.IBV_WR_RDMA_READ());
        ibv_send_wr.send_flags(empty, verbs_h.IBV_SEND_SIGNALED());
    }

    /** Gives the reads from {@code first} up to {@code end} their keys and length. */
    public void setShape(int first, int end, int remoteKey, int localKey, int bytes) {
        if (remoteKey != shapeRemoteKey || localKey != shapeLocalKey || bytes != shapeBytes) {
            shapeRemoteKey = remoteKey;
            shapeLocalKey = localKey;
            shapeBytes = bytes;
            shapedReads = 0;
        }
        for (int i = Math.max(first, shapedReads); i < end; i++) {
            long slot = slot(i);
            ALL.set(JAVA_INT_UNALIGNED, slot + FROM_KEY, remoteKey);
            ALL.set(JAVA_INT_UNALIGNED, slot + TO_KEY, localKey);
            ALL.set(JAVA_INT_UNALIGNED, slot + LENGTH, bytes);
        }
        shapedReads = first <= shapedReads ? Math.max(shapedReads, end) : shapedReads;
    }

    public void setAddresses(int index, long from, long to) {
        long slot = slot(index);
        ALL.set(JAVA_LONG_UNALIGNED, slot + FROM, from);
        ALL.set(JAVA_LONG_UNALIGNED, slot + TO, to);
    }

    /** Posts the first {@code count} reads. If it throws, see {@link #lastWasRefused}. */
    public void post(QueuePair queuePair, int count, int tag) throws VerbsException {
        long last = slot(count - 1);
        ALL.set(JAVA_LONG_UNALIGNED, last + TAG, tag);
        ALL.set(JAVA_LONG_UNALIGNED, last + NEXT, 0);
        ALL.set(JAVA_INT_UNALIGNED, last + FLAGS, verbs_h.IBV_SEND_SIGNALED());
        try {
            VerbsException.check("ibv_post_send", send(queuePair, slots));
        } finally {
            // Left as it is, this request would cut the next chain short, and its completion would pass for the whole.
            ALL.set(JAVA_LONG_UNALIGNED, last + NEXT, last + SLOT_BYTES);
            ALL.set(JAVA_INT_UNALIGNED, last + FLAGS, 0);
        }
    }

    /**
     * After a post has failed: whether the provider named a request that it refused. Those before it are then posted,
     * and no completion will come for them. Otherwise nothing is known.
     */
    public boolean lastWasRefused() {
        return refused.get(JAVA_LONG_UNALIGNED, 0) != 0;
    }

    /** Posts a signalled read of no bytes. It needs no key, and completes after every read that was posted before. */
    public void postEmpty(QueuePair queuePair, int tag) throws VerbsException {
        ibv_send_wr.wr_id(empty, tag);
        VerbsException.check("ibv_post_send", send(queuePair, empty));
    }

    /** The mask changes no address, and shows the compiler that no store can leave the bounds. */
    private long slot(int index) {
        return (base + Objects.checkIndex(index, CAPACITY) * SLOT_BYTES) & (Long.MAX_VALUE >> 1);
    }

    private int send(QueuePair queuePair, MemorySegment first) {
        refused.set(JAVA_LONG_UNALIGNED, 0, 0);
        return ibv_context_ops.post_send.invoke(queuePair.postFunction, queuePair.pair, first, refused);
    }

    /** A segment with no scope costs the calls that take it nothing. */
    private MemorySegment unscoped(long bytes) {
        return ALL.asSlice(arena.allocate(bytes, 64).address(), bytes);
    }
}
