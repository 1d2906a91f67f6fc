package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.Errno;
import io.kvbridge.bindings.generated.verbs.ibv_ah_attr;
import io.kvbridge.bindings.generated.verbs.ibv_context;
import io.kvbridge.bindings.generated.verbs.ibv_context_ops;
import io.kvbridge.bindings.generated.verbs.ibv_global_route;
import io.kvbridge.bindings.generated.verbs.ibv_qp;
import io.kvbridge.bindings.generated.verbs.ibv_qp_attr;
import io.kvbridge.bindings.generated.verbs.ibv_qp_cap;
import io.kvbridge.bindings.generated.verbs.ibv_qp_init_attr;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.security.SecureRandom;

/**
 * One end of a reliable connection. It is connected once and never used again: with a number and a starting sequence number
 * that were used before, a stale response passes for a fresh one.
 */
public final class QueuePair implements AutoCloseable {
    private static final CreateCall CREATE =
            new CreateCall("ibv_create_qp", verbs_h.ibv_create_qp$address(), verbs_h.ibv_create_qp$descriptor());
    private static final SecureRandom RANDOM = new SecureRandom();

    /** The attribute goes up to 7, which Soft-RoCE takes to mean for ever. */
    private static final byte RETRIES = 6;

    /** What the other end must know of a queue pair. */
    public record Identity(int number, int firstSequenceNumber) {}

    /**
     * How packets reach the other end.
     *
     * @param ackTimeout the wait before each retry, which is 4.096 microseconds times two to this power
     */
    public record Addressing(
            int localGidIndex,
            Gid peerGid,
            int peerLid,
            boolean global,
            int mtu,
            int serviceLevel,
            int trafficClass,
            int ackTimeout,
            int readsIssued) {}

    final MemorySegment pair;
    final MemorySegment postFunction;

    private final Nic nic;
    private final int port;
    private final int firstSequenceNumber = RANDOM.nextInt(1 << 24);
    private boolean mayMoveBytes;

    public QueuePair(Nic nic, int port, CompletionQueue completions, int depth) throws VerbsException {
        this.nic = nic;
        this.port = port;
        postFunction = ibv_context_ops.post_send(ibv_context.ops(nic.context));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment wanted = ibv_qp_init_attr.allocate(arena);
            ibv_qp_init_attr.qp_type(wanted, verbs_h.IBV_QPT_RC());
            ibv_qp_init_attr.send_cq(wanted, completions.queue);
            ibv_qp_init_attr.recv_cq(wanted, completions.queue);
            MemorySegment capacity = ibv_qp_init_attr.cap(wanted);
            ibv_qp_cap.max_send_wr(capacity, depth);
            ibv_qp_cap.max_send_sge(capacity, 1);
            ibv_qp_cap.max_recv_wr(capacity, 1);
            ibv_qp_cap.max_recv_sge(capacity, 1);
            pair = CREATE.call(nic.domain, wanted);
        }
    }

    public Identity identity() {
        return new Identity(ibv_qp.qp_num(pair.reinterpret(ibv_qp.sizeof())), firstSequenceNumber);
    }

    public Nic nic() {
        return nic;
    }

    /** True from the moment it may be connected until {@link #reset} has succeeded. */
    public boolean mayMoveBytes() {
        return mayMoveBytes;
    }

    public long address() {
        return pair.address();
    }

    /**
     * Makes it ready to send. On RoCE this resolves the peer's address, and blocks for a second if nothing answers.
     *
     * @param serves whether the peer may read through it; it may never write
     */
    public void connect(Identity peer, Addressing addressing, int partitionIndex, boolean serves)
            throws VerbsException {
        mayMoveBytes = true;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_qp_attr.allocate(arena);
            ibv_qp_attr.port_num(attributes, (byte) port);
            ibv_qp_attr.pkey_index(attributes, (short) partitionIndex);
            ibv_qp_attr.qp_access_flags(attributes, serves ? verbs_h.IBV_ACCESS_REMOTE_READ() : 0);
            move(
                    attributes,
                    verbs_h.IBV_QPS_INIT(),
                    "INIT",
                    verbs_h.IBV_QP_PORT() | verbs_h.IBV_QP_PKEY_INDEX() | verbs_h.IBV_QP_ACCESS_FLAGS());

            describe(addressing, ibv_qp_attr.ah_attr(attributes));
            ibv_qp_attr.path_mtu(attributes, addressing.mtu());
            ibv_qp_attr.dest_qp_num(attributes, peer.number());
            ibv_qp_attr.rq_psn(attributes, peer.firstSequenceNumber());
            ibv_qp_attr.max_dest_rd_atomic(attributes, (byte) nic.limits().readsServed());
            move(
                    attributes,
                    verbs_h.IBV_QPS_RTR(),
                    "RTR",
                    verbs_h.IBV_QP_AV()
                            | verbs_h.IBV_QP_PATH_MTU()
                            | verbs_h.IBV_QP_DEST_QPN()
                            | verbs_h.IBV_QP_RQ_PSN()
                            | verbs_h.IBV_QP_MAX_DEST_RD_ATOMIC()
                            | verbs_h.IBV_QP_MIN_RNR_TIMER());

            ibv_qp_attr.sq_psn(attributes, firstSequenceNumber);
            ibv_qp_attr.timeout(attributes, (byte) addressing.ackTimeout());
            ibv_qp_attr.retry_cnt(attributes, RETRIES);
            ibv_qp_attr.max_rd_atomic(attributes, (byte) addressing.readsIssued());
            move(
                    attributes,
                    verbs_h.IBV_QPS_RTS(),
                    "RTS",
                    verbs_h.IBV_QP_SQ_PSN()
                            | verbs_h.IBV_QP_TIMEOUT()
                            | verbs_h.IBV_QP_RETRY_CNT()
                            | verbs_h.IBV_QP_RNR_RETRY()
                            | verbs_h.IBV_QP_MAX_QP_RD_ATOMIC());
        }
    }

    /**
     * The fence: once this has returned, no byte moves through it in either direction. If it throws, nothing is proven.
     *
     * <p>Destroying is not enough. mlx5 reports a destroy as done although its firmware failed it. After an internal error
     * it reports a reset as done too, but fails a query.
     */
    public void reset() throws VerbsException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_qp_attr.allocate(arena);
            move(attributes, verbs_h.IBV_QPS_RESET(), "RESET", 0);
            int result =
                    verbs_h.ibv_query_qp(pair, attributes, verbs_h.IBV_QP_STATE(), ibv_qp_init_attr.allocate(arena));
            boolean isReset = ibv_qp_attr.qp_state(attributes) == verbs_h.IBV_QPS_RESET();
            VerbsException.check("ibv_query_qp after the move to RESET", result != 0 || isReset ? result : Errno.EIO);
            mayMoveBytes = false;
        }
    }

    /** Frees it. This alone proves nothing. */
    @Override
    public void close() throws VerbsException {
        VerbsException.check("ibv_destroy_qp", verbs_h.ibv_destroy_qp(pair));
    }

    private void describe(Addressing addressing, MemorySegment path) {
        ibv_ah_attr.port_num(path, (byte) port);
        ibv_ah_attr.dlid(path, (short) addressing.peerLid());
        ibv_ah_attr.sl(path, (byte) addressing.serviceLevel());
        if (addressing.global()) {
            ibv_ah_attr.is_global(path, (byte) 1);
            MemorySegment header = ibv_ah_attr.grh(path);
            ibv_global_route.dgid(
                    header, MemorySegment.ofArray(addressing.peerGid().bytes()));
            ibv_global_route.sgid_index(header, (byte) addressing.localGidIndex());
            ibv_global_route.hop_limit(header, (byte) 64);
            ibv_global_route.traffic_class(header, (byte) addressing.trafficClass());
        }
    }

    private void move(MemorySegment attributes, int state, String name, int mask) throws VerbsException {
        ibv_qp_attr.qp_state(attributes, state);
        VerbsException.check(
                "ibv_modify_qp to " + name, verbs_h.ibv_modify_qp(pair, attributes, mask | verbs_h.IBV_QP_STATE()));
    }
}
