package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.internal.io.Chunk;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.PipeTransport;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A pipe transport's route: one express lane for requests and small copies, and bulk lanes that share the chunks of
 * large ones. So a small copy never waits behind a large one.
 */
final class PipeRoute extends Route {
    private static final int SMALL_COPY_BYTES = 64 << 10;

    final PipeTransport transport;
    private final List<Lane> lanes = new ArrayList<>();
    private final ArrayDeque<PipeSender> small = new ArrayDeque<>();
    private final ArrayDeque<PipeSender> large = new ArrayDeque<>();
    private @Nullable Lane express;

    PipeRoute(Link link, InstalledPath path, PipeTransport transport) {
        super(link, path);
        this.transport = transport;
    }

    @Override
    void dial() {
        announce(true, new byte[0]);
    }

    @Override
    void accept(long announcedId, byte[] peerAddress) {
        id = announcedId;
        link.send(Frame.about(FrameType.ROUTE_ACCEPT, id).bytes(new byte[0]));
    }

    @Override
    void setUpFrame(FrameType type, Body body) throws ProtocolException {
        if (type != FrameType.ROUTE_ACCEPT || !(link instanceof DialedLink)) {
            throw Link.unexpected(type);
        }
        if (lanes.isEmpty()) {
            for (int lane = 0; lane <= transport.bulkPipes(engine.tuning.bulkPipes); lane++) {
                add(Lane.dial(this, lane > 0));
            }
        }
    }

    /** Takes a line that the holder has dialled; or returns why not. */
    @Nullable
    Result join(Connection line, boolean bulk, byte[] greeting) {
        if (lanes.size() >= Limits.PIPES_PER_ROUTE || (!bulk && express != null)) {
            return Result.failure(Reason.REFUSED, "the route has all the pipes that it takes");
        }
        try {
            add(Lane.accept(this, line, bulk, greeting));
            return null;
        } catch (IOException e) {
            close(e);
            return Result.failure(Reason.PATH_FAILED, Result.describe(e));
        }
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

    /** The sender has a chunk ready. It is in the queue at most once. */
    void queue(PipeSender sender) {
        boolean bulk = !keepsOrder(sender.bytes);
        (bulk ? large : small).add(sender);
        for (Lane lane : lanes) {
            if (lane.bulk == bulk) {
                wake(lane);
            }
        }
    }

    /** A holder's push among many joins a batch, as its request did. */
    private void wake(Lane lane) {
        if (attempts.size() > 1 && link instanceof DialedLink) {
            lane.connection().poke();
        } else {
            lane.connection().flushSoon();
        }
    }

    boolean hasChunk(boolean bulk) {
        ArrayDeque<PipeSender> senders = bulk ? large : small;
        while (!senders.isEmpty() && !senders.element().isOpen()) {
            senders.remove();
        }
        return !senders.isEmpty();
    }

    /** The senders take turns, a chunk each. */
    Chunk nextChunk(boolean bulk) {
        ArrayDeque<PipeSender> senders = bulk ? large : small;
        PipeSender sender = senders.remove();
        Chunk chunk = sender.nextChunk();
        if (sender.hasChunk()) {
            senders.add(sender);
        }
        return chunk;
    }

    @Override
    boolean carries(boolean asSource) {
        return true;
    }

    @Override
    boolean keepsOrder(long bytes) {
        return bytes <= Math.min(SMALL_COPY_BYTES, link.windowBytes);
    }

    @Override
    Connection frames() {
        return Objects.requireNonNull(express).connection();
    }

    @Override
    Attempt newAttempt(Attempt.Task task) {
        return task.sends() ? new PipeSender(this, task) : new PipeReceiver(this, task);
    }

    @Override
    void release(Result cause) {
        small.clear();
        large.clear();
        lanes.forEach(lane -> lane.connection().closeAfterFlush(cause));
    }
}
