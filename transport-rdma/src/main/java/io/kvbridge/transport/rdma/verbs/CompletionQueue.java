package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.Errno;
import io.kvbridge.bindings.generated.verbs.ibv_context;
import io.kvbridge.bindings.generated.verbs.ibv_context_ops;
import io.kvbridge.bindings.generated.verbs.ibv_wc;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A completion queue, and the completions that were last taken from it. One thread polls it. */
public final class CompletionQueue implements AutoCloseable {
    private static final CreateCall CREATE =
            new CreateCall("ibv_create_cq", verbs_h.ibv_create_cq$address(), verbs_h.ibv_create_cq$descriptor());
    private static final int BATCH = 32;

    private static final long ENTRY_BYTES = ibv_wc.sizeof();

    final MemorySegment queue;

    private final MemorySegment pollFunction;
    private final MemorySegment armFunction;
    private final MemorySegment taken = ibv_wc.allocateArray(BATCH, Arena.ofAuto());

    public CompletionQueue(Nic nic, int entries) throws VerbsException {

        // The header's ibv_poll_cq and ibv_req_notify_cq are inline calls through this table.
        pollFunction = ibv_context_ops.poll_cq(ibv_context.ops(nic.context));
        armFunction = ibv_context_ops.req_notify_cq(ibv_context.ops(nic.context));
        queue = CREATE.call(nic.context, entries, MemorySegment.NULL, nic.channel, 0);
    }

    public long address() {
        return queue.address();
    }

    /** Takes some completions, and returns how many. The methods that take an index describe them. */
    public int poll() throws VerbsException {
        int count = ibv_context_ops.poll_cq.invoke(pollFunction, queue, BATCH, taken);
        // What a provider returns for a failure is no errno.
        VerbsException.check("ibv_poll_cq", count < 0 ? Errno.EIO : 0);
        return count;
    }

    /** Asks for a notice on the device's channel at the next completion. One that is already queued gives none. */
    public void arm() throws VerbsException {
        VerbsException.check("ibv_req_notify_cq", ibv_context_ops.req_notify_cq.invoke(armFunction, queue, 0));
    }

    public boolean succeeded(int index) {
        return field(index, ibv_wc.status$offset()) == verbs_h.IBV_WC_SUCCESS();
    }

    /** What was given to {@link ReadChain#post}. It holds only for a completion that succeeded. */
    public int tag(int index) {
        return (int) taken.get(ValueLayout.JAVA_LONG, index * ENTRY_BYTES + ibv_wc.wr_id$offset());
    }

    public int queuePairNumber(int index) {
        return field(index, ibv_wc.qp_num$offset());
    }

    public String error(int index) {
        int vendor = field(index, ibv_wc.vendor_err$offset());
        return verbs_h.ibv_wc_status_str(field(index, ibv_wc.status$offset())).getString(0)
                + (vendor == 0 ? "" : " (vendor error 0x" + Integer.toHexString(vendor) + ")");
    }

    @Override
    public void close() throws VerbsException {
        VerbsException.check("ibv_destroy_cq", verbs_h.ibv_destroy_cq(queue));
    }

    private int field(int index, long offset) {
        return taken.get(ValueLayout.JAVA_INT, index * ENTRY_BYTES + offset);
    }
}
