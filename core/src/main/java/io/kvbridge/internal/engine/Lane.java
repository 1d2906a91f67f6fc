package io.kvbridge.internal.engine;

import io.kvbridge.internal.io.Chunk;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.Pipe;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One pipe of a route. It carries nothing until a fresh random value has gone through it and come back. */
final class Lane implements Connection.Handler {
    final boolean bulk;
    private final PipeRoute route;
    private @Nullable Connection connection;
    private @Nullable Pipe unmet;
    private long probeValue;
    private boolean joined;
    private boolean probed;

    private Lane(PipeRoute route, boolean bulk) {
        this.route = route;
        this.bulk = bulk;
    }

    static Lane dial(PipeRoute route, boolean bulk) {
        Lane lane = new Lane(route, bulk);
        lane.connection = new Connection(route.engine.platform, route.engine.key, true, lane);
        route.engine.platform.dialAgain(route.link.control().socket(), lane.connection);
        return lane;
    }

    static Lane accept(PipeRoute route, Connection line, boolean bulk, byte[] greeting) throws IOException {
        Pipe pipe = route.transport.open(line.socket(), false, bulk);
        try {
            pipe.meet(greeting);
            line.send(new Frame(FrameType.JOINED).bytes(pipe.greeting()));
        } catch (IOException | RuntimeException e) {
            pipe.close();
            throw e;
        }
        Lane lane = new Lane(route, bulk);
        lane.connection = line;
        lane.joined = true;
        line.handOver(lane);
        line.upgrade(pipe, bulk);
        return lane;
    }

    Connection connection() {
        return Objects.requireNonNull(connection);
    }

    boolean probed() {
        return probed;
    }

    @Override
    public void proven(Connection dialed) {
        try {
            unmet = route.transport.open(dialed.socket(), true, bulk);
            dialed.send(Frame.about(FrameType.JOIN, ((DialedLink) route.link).token())
                    .int64(route.id)
                    .flag(bulk)
                    .bytes(unmet.greeting()));
        } catch (IOException e) {
            route.close(e);
        }
    }

    @Override
    public void frame(Connection from, FrameType type, Body body) throws ProtocolException {
        if (probed) {
            if (type != FrameType.JOIN && type != FrameType.JOINED) {
                route.link.frame(from, type, body);
            }
        } else if (type == FrameType.JOINED && unmet != null) {
            meet(unmet, body.bytes());
        } else if (type == FrameType.REFUSE) {
            route.close(body.failure().detail(), false);
        } else if (type == FrameType.PING && route.link instanceof AcceptedLink) {
            route.link.frame(from, type, body);
            markProbed();
        } else if (type == FrameType.PONG && joined && body.int64() == probeValue) {
            markProbed();
        } else if (type != FrameType.JOIN && type != FrameType.JOINED) {
            throw Link.unexpected(type);
        }
    }

    private void meet(Pipe pipe, byte[] greeting) {
        try {
            pipe.meet(greeting);
        } catch (IOException e) {
            route.close(e);
            return;
        }
        unmet = null;
        joined = true;
        connection().upgrade(pipe, bulk);
        probeValue = route.engine.platform.random().nextLong();
        connection().send(Frame.about(FrameType.PING, probeValue));
    }

    private void markProbed() {
        probed = true;
        route.laneProbed();
    }

    @Override
    public boolean canLand(Connection from, long attempt) {
        PipeReceiver receiver = receiver(attempt);
        return receiver == null || receiver.canLand(from);
    }

    @Override
    public @Nullable Chunk land(long attempt, long offset, int length) throws ProtocolException {
        if (length > route.link.windowBytes) {
            throw new ProtocolException("a chunk of " + length + " bytes is larger than the agreed window");
        }
        PipeReceiver receiver = receiver(attempt);
        return receiver == null ? null : receiver.land(offset, length);
    }

    private @Nullable PipeReceiver receiver(long id) {
        return route.link.attempts.get(id) instanceof PipeReceiver receiver
                        && receiver.isOpen()
                        && receiver.route.equals(route)
                ? receiver
                : null;
    }

    @Override
    public boolean hasChunk() {
        return probed && route.hasChunk(bulk);
    }

    @Override
    public Chunk nextChunk() {
        return route.nextChunk(bulk);
    }

    @Override
    public void closed(Connection closed, Result cause) {
        if (unmet != null) {
            unmet.close();
            unmet = null;
        }
        route.close(cause.detail(), false);
    }
}
