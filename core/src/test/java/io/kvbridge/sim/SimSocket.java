package io.kvbridge.sim;

import io.kvbridge.Reason;
import io.kvbridge.internal.io.Buffers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Socket;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.RunCursor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** One end of a connection that delays, splits and repeats what it carries, and can stall or be cut. */
final class SimSocket implements Socket {
    private static final int HELLO_AND_PROOF_BYTES = 39 + 32;

    final Node node;
    SimSocket peer;

    private final World world;
    private final Wire out;
    private Connection connection;
    private long stalledUntilNanos;
    private boolean bulk;
    private boolean poked;
    private boolean inService;
    private boolean askedInService;
    private boolean ended;
    private boolean broken;
    private boolean closed;

    private SimSocket(Node node, Node other, int handshakeBytes) {
        this.node = node;
        world = node.world;
        out = new Wire(world, world.tracing() ? node + " -> " + other : "", handshakeBytes);
    }

    /** Returns the dialer's end. */
    static SimSocket between(Node dialer, Node listener) {
        SimSocket dialed = new SimSocket(dialer, listener, HELLO_AND_PROOF_BYTES);
        dialed.peer = new SimSocket(listener, dialer, HELLO_AND_PROOF_BYTES + 1);
        dialed.peer.peer = dialed;
        return dialed;
    }

    void attach(Connection attached) {
        connection = attached;
        node.sockets.add(this);
        connection.attach(this);
        connection.connected();
        poke();
    }

    /** Holds back what this end sends. */
    void stall(long nanos) {
        stalledUntilNanos = Math.max(stalledUntilNanos, world.now() + nanos);
    }

    /** Loses whatever is under way. Each end finds out on its own, at once or much later. */
    void reset() {
        for (SimSocket end : List.of(this, peer)) {
            long silence = world.chance(60) ? 0 : world.stallNanos();
            end.peer.stall(silence + World.MILLIS);
            world.after(silence, null, () -> {
                end.broken = true;
                end.poke();
            });
        }
    }

    void shutDown() {
        connection.closeAfterFlush(Result.failure(Reason.CLOSED, "the bridge closed"));
    }

    @Override
    public void poke() {
        if (!poked && connection != null && !closed) {
            poked = true;
            world.soon(node, this::servicePoke);
        }
    }

    private void service() {
        askedInService = inService;
        if (inService || closed || connection == null) {
            return;
        }
        if (!node.monitor().heapReady()) {
            pause();
            return;
        }
        inService = true;
        connection.service(readable());
        inService = false;
        // As in a real loop, a poke that comes during a turn brings another.
        if (askedInService
                || readable()
                || connection.hasWork()
                || (connection.blocked() && (broken || out.room() > 0))) {
            poke();
        }
    }

    private void pause() {
        if (!poked) {
            poked = true;
            world.after(Node.SHORTAGE_PAUSE_NANOS, node, this::servicePoke);
        }
    }

    private void servicePoke() {
        poked = false;
        service();
    }

    @Override
    public boolean servedByCaller() {
        return inService;
    }

    @Override
    public Buffers buffers() {
        world.shortages.maybeThrow(1, "taking a buffer");
        return node.buffers();
    }

    private boolean readable() {
        return connection.wantsRead() && (broken || ended || peer.out.available() > 0);
    }

    /** Writes what fits of the head, then of the payload. */
    long send(ByteBuffer head, RunCursor payload, long bytes) throws IOException {
        world.interleave(node, payload != null);
        world.require(!closed, "use after free: a closed socket was written to");
        if (broken) {
            throw new IOException("broken pipe");
        }
        world.shortages.maybeThrow(payload == null ? 1 : 20, "a write");
        int room = partOf(out.room());
        int ofHead = Math.min(room, head.remaining());
        int ofPayload = payload == null ? 0 : (int) Math.min(room - ofHead, bytes);
        if (room == 0) {
            world.reach(Reached.WIRE_FULL);
            return 0;
        }
        out.put(head, ofHead);
        for (int i = 0; i < ofPayload; i++) {
            out.put(world.ram.load(payload, false));
        }
        if (ofPayload > 0 && bulk) {
            world.reach(Reached.PAYLOAD_ON_BULK_LANE);
        }
        arrive(out.flush(), false);
        world.shortages.maybeThrow(payload == null ? 1 : 20, "the end of a write");
        return (long) ofHead + ofPayload;
    }

    private void arrive(int upTo, boolean last) {
        world.after(
                Math.max(0, stalledUntilNanos - world.now()) + world.random.nextLong(20 * World.MICROS),
                peer.node,
                () -> {
                    if (stalledUntilNanos > world.now()) {
                        arrive(upTo, last);
                        return;
                    }
                    out.deliver(upTo);
                    peer.ended |= last;
                    broken |= peer.closed;
                    if (broken) {
                        poke();
                    }
                    peer.service();
                });
    }

    /** Reads what has come into the payload, then into the rest; -1 at the end. */
    int receive(RunCursor payload, long bytes, ByteBuffer rest) throws IOException {
        Wire in = peer.out;
        world.interleave(node, payload != null);
        world.require(!closed, "use after free: a closed socket was read");
        if (broken) {
            throw new IOException("connection reset");
        }
        world.shortages.maybeThrow(payload == null ? 1 : 20, "a read");
        int available = partOf(in.available());
        if (available == 0) {
            return ended ? -1 : 0;
        }
        int ofPayload = payload == null ? 0 : (int) Math.min(available, bytes);
        int ofRest = Math.min(available - ofPayload, rest.remaining());
        for (int i = 0; i < ofPayload; i++) {
            world.ram.store(payload, in.take());
        }
        if (in.room() == 0 || (peer.connection != null && peer.connection.blocked())) {
            peer.poke();
        }
        in.take(rest, ofRest);
        world.shortages.maybeThrow(payload == null ? 1 : 20, "the end of a read");
        return ofPayload + ofRest;
    }

    private int partOf(int bytes) {
        return bytes > 1 && world.chance(12) ? world.between(1, Math.min(bytes, 60)) : bytes;
    }

    @Override
    public int read(ByteBuffer to) throws IOException {
        return receive(null, 0, to);
    }

    @Override
    public long read(ByteBuffer[] to) throws IOException {
        return read(to, 0, to.length);
    }

    @Override
    public long read(ByteBuffer[] to, int offset, int length) throws IOException {
        return read(to[offset]);
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
        return (int) send(from, null, 0);
    }

    @Override
    public long write(ByteBuffer[] from) throws IOException {
        return write(from, 0, from.length);
    }

    @Override
    public long write(ByteBuffer[] from, int offset, int length) throws IOException {
        return write(from[offset]);
    }

    @Override
    public void close() {
        world.shortages.maybeThrow(5, "closing a socket");
        world.require(!closed, "released twice: a socket");
        closed = true;
        node.sockets.remove(this);
        arrive(out.flush(), true);
    }

    @Override
    public boolean isOpen() {
        return !closed;
    }

    @Override
    public void moveToBulk() {
        bulk = true;
    }

    @Override
    public String remote() {
        return peer.node.toString();
    }

    @Override
    public boolean loopback() {
        return true;
    }

    @Override
    public void sendBufferBytes(int bytes) {}
}
