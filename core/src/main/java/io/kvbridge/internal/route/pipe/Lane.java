package io.kvbridge.internal.route.pipe;

import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.route.Link;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.internal.wire.LinkFrame;
import io.kvbridge.spi.Pipe;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One pipe of a route. It carries nothing until a fresh random value has gone through it and come back.
 *
 * <pre>
 * holder: dial, JOIN --&gt;            meet, PING --&gt;         probed
 * owner:            meet, JOINED --&gt;          PONG --&gt;, probed
 * </pre>
 */
final class Lane implements Connection.Handler {
    final boolean bulk;
    final Connection connection;

    /** The control connection to the same address; null on the owner's side. */
    @Nullable
    Connection sibling;

    private final PipeRoute route;
    private final Link link;
    private final LanePayload payload;
    private volatile @Nullable Pipe pipe;
    private long probeValue;
    private boolean joined;
    private long bytesAtLastBeat;
    private int unansweredPings;

    /** {@code accepted} is null on the holder's side. */
    private Lane(PipeRoute route, boolean bulk, @Nullable Connection accepted) {
        this.route = route;
        this.bulk = bulk;
        link = route.link;
        payload = new LanePayload(route, route.queueFor(bulk));
        connection = accepted == null ? link.newConnection(this) : accepted;
    }

    static Lane dial(PipeRoute route, boolean bulk, Connection sibling) {
        Lane lane = new Lane(route, bulk, null);
        lane.sibling = sibling;
        Link link = route.link;
        link.monitor.afterwards(() -> link.services.platform().dialAgain(sibling.socket(), lane.connection));
        return lane;
    }

    static Lane accept(PipeRoute route, Connection line, LinkFrame.Join join) {
        Lane lane = new Lane(route, join.bulk(), line);
        line.handOver(lane);
        lane.setUp(() -> {
            Pipe opened = lane.open();
            opened.meet(join.greeting());
            line.send(new LinkFrame.Joined(opened.greeting()));
            line.useOwnedPipe(lane.payload, lane.bulk);
        });
        return lane;
    }

    /** Setting a pipe up makes system calls, so the connection's loop does it without the lock. */
    private void setUp(Connection.LoopWork work) {
        connection.onLoop(() -> {
            try {
                work.run();
            } catch (IOException e) {
                link.monitor.run(() -> route.close(e));
            }
        });
    }

    private Pipe open() throws IOException {
        Pipe opened = route.transport.open(connection.line(), link.isHolder(), bulk);
        connection.own(opened);
        pipe = opened;
        return opened;
    }

    boolean probed() {
        return payload.probed();
    }

    @Override
    public void proven(Connection dialed) {
        long token = link.token();
        long routeId = route.id();
        setUp(() -> dialed.send(new LinkFrame.Join(token, routeId, bulk, open().greeting())));
    }

    @Override
    public void frame(Connection from, Frame frame) throws ProtocolException {
        if (frame instanceof LinkFrame.Joined answer && pipe != null && link.isHolder() && !joined) {
            meet(Objects.requireNonNull(pipe), answer.greeting());
        } else if (frame.type() == FrameType.JOIN || frame.type() == FrameType.JOINED) {
            // A repeat changes nothing.
        } else if (probed()) {
            link.frame(from, frame);
        } else if (frame instanceof LinkFrame.Refuse refuse) {
            route.close(refuse.cause().detail(), false);
        } else if (frame.type() == FrameType.PING && !link.isHolder()) {
            markProbed();
            link.frame(from, frame);
        } else if (frame instanceof LinkFrame.Pong pong && joined && pong.value() == probeValue) {
            markProbed();
        } else {
            throw frame.type().unexpected();
        }
    }

    private void meet(Pipe opened, byte[] greeting) {
        joined = true;
        probeValue = link.services.platform().random().nextLong();
        Frame probe = new LinkFrame.Ping(probeValue);
        setUp(() -> {
            opened.meet(greeting);
            connection.useOwnedPipe(payload, bulk);
            connection.send(probe);
        });
    }

    private void markProbed() {
        payload.markProbed();
        route.laneProbed();
    }

    /**
     * Pings a lane that is in use or silent, and closes the route if it stays silent. Returns whether it pinged.
     */
    boolean beat(boolean inUse) {
        long bytesRead = connection.bytesRead();
        if (bytesRead != bytesAtLastBeat || connection.stalled()) {
            unansweredPings = 0;
        }
        bytesAtLastBeat = bytesRead;
        if (unansweredPings >= Link.BEATS_PER_TIMEOUT) {
            long millis = TimeUnit.NANOSECONDS.toMillis(link.tuning.peerTimeoutNanos);
            route.close("one of its connections has carried nothing for " + millis + " ms", false);
        } else if (probed() && (inUse || unansweredPings > 0)) {
            unansweredPings++;
            connection.send(new LinkFrame.Ping(0));
            return true;
        }
        return false;
    }

    @Override
    public void hasRoom() {
        link.hasRoom();
    }

    @Override
    public void closed(Connection closed, Result cause) {
        route.close(cause.detail(), false);
    }
}
