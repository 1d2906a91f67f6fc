package io.kvbridge.internal.route.pipe;

import io.kvbridge.Reason;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.FrameSink;
import io.kvbridge.internal.route.Attempt;
import io.kvbridge.internal.route.InstalledPath;
import io.kvbridge.internal.route.Link;
import io.kvbridge.internal.route.Route;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.internal.wire.LinkFrame;
import io.kvbridge.internal.wire.RouteFrame;
import io.kvbridge.spi.PipeTransport;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A pipe transport's route. One express lane carries frames and small copies, and bulk lanes share the chunks of
 * large ones. So a small copy never waits behind a large one.
 */
public final class PipeRoute extends Route {
    private static final int SMALL_COPY_BYTES = 64 << 10;

    final PipeTransport transport;
    private final List<Lane> lanes = new ArrayList<>();
    private final ChunkQueue small = new ChunkQueue();
    private final ChunkQueue large = new ChunkQueue();
    private final Map<Long, PipeReceiver> receivers = new ConcurrentHashMap<>();
    private @Nullable Lane express;
    private boolean usedSinceLastBeat;

    public PipeRoute(Link link, InstalledPath path, PipeTransport transport) {
        super(link, path);
        this.transport = transport;
    }

    @Override
    public void dial() {
        announce(true, new byte[0]);
    }

    @Override
    protected void answer(byte[] peerAddress) {
        link.send(new RouteFrame.Accept(id(), new byte[0]));
    }

    @Override
    protected void setUpFrame(RouteFrame frame) throws ProtocolException {
        if (frame.type() != FrameType.ROUTE_ACCEPT || !link.isHolder()) {
            throw frame.type().unexpected();
        }
        if (lanes.isEmpty()) {
            Connection oldest = link.control.oldest();
            add(Lane.dial(this, false, oldest));
            (transport.usesNetwork() ? link.control.working() : List.of(oldest)).forEach(this::dialBulkLanes);
        }
    }

    /** The lanes of all addresses take chunks from one queue, so each address carries what it can. */
    private void dialBulkLanes(Connection sibling) {
        int addresses = transport.usesNetwork() ? link.addressCount() : 1;
        for (int left = Math.ceilDiv(transport.bulkPipes(link.tuning.bulkPipes), addresses); left > 0; left--) {
            add(Lane.dial(this, true, sibling));
        }
    }

    @Override
    protected void addressReached(Connection control) {
        if (!lanes.isEmpty() && transport.usesNetwork()) {
            dialBulkLanes(control);
        }
    }

    @Override
    protected void addressLost(Connection control, Result cause) {
        if (lanes.stream().anyMatch(lane -> control.equals(lane.sibling))) {
            close("one of the owner's addresses is lost: " + cause.detail(), false);
        }
    }

    @Override
    public @Nullable Result join(Connection line, LinkFrame.Join join) {
        if (lanes.size() >= Limits.PIPES_PER_ROUTE || (!join.bulk() && express != null)) {
            return Result.failure(Reason.REFUSED, "the route has all the pipes that it takes");
        }
        add(Lane.accept(this, line, join));
        return null;
    }

    private void add(Lane lane) {
        lanes.add(lane);
        if (!lane.bulk) {
            express = lane;
        }
    }

    /** The holder sends nothing before all its lanes are probed, so the owner may go by those that it has. */
    void laneProbed() {
        if (express != null && lanes.size() > 1 && lanes.stream().allMatch(Lane::probed)) {
            ready();
        }
    }

    ChunkQueue queueFor(boolean bulk) {
        return bulk ? large : small;
    }

    /** Has the lanes send some bytes of a copy that is this long in all. */
    void queue(ChunkQueue.Source source, long copyBytes) {
        boolean bulk = !keepsOrder(copyBytes);
        queueFor(bulk).add(source);
        // When a holder pushes several copies at once, their data shares a system call, as their COPY frames do.
        boolean batched = attemptCount() > 1 && link.isHolder();
        for (Lane lane : lanes) {
            if (lane.bulk == bulk && batched) {
                lane.connection.poke();
            } else if (lane.bulk == bulk) {
                lane.connection.flushSoon();
            }
        }
    }

    /** The receiver of an attempt that has no verdict yet. Any thread may ask. */
    @Nullable
    PipeReceiver receiver(long attempt) {
        return receivers.get(attempt);
    }

    void forget(PipeReceiver receiver) {
        receivers.remove(receiver.id);
    }

    @Override
    protected Attempt newAttempt(Attempt.Spec spec) {
        usedSinceLastBeat = true;
        if (spec.sends()) {
            return new PipeSender(this, spec);
        }
        PipeReceiver receiver = new PipeReceiver(this, spec);
        receivers.put(spec.id(), receiver);
        return receiver;
    }

    @Override
    protected boolean beat() {
        boolean inUse = usedSinceLastBeat || attemptCount() > 0;
        usedSinceLastBeat = false;
        boolean pinged = false;
        for (Lane lane : lanes) {
            pinged |= lane.beat(inUse);
        }
        return pinged;
    }

    @Override
    public boolean carries(boolean asSource) {
        return true;
    }

    @Override
    public boolean keepsOrder(long bytes) {
        return bytes <= Math.min(SMALL_COPY_BYTES, link.windowBytes());
    }

    @Override
    public boolean stagesGpuMemory() {
        return true;
    }

    @Override
    public FrameSink frames() {
        return Objects.requireNonNull(express).connection;
    }

    @Override
    protected void free(Result cause) {
        lanes.forEach(lane -> lane.connection.closeAfterFlush(cause));
    }
}
