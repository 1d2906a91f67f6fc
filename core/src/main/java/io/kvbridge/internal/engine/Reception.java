package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps each accepted connection until it has proven the secret and said what it is for, or has taken too long. */
final class Reception implements Connection.Handler {
    private static final Logger LOG = LoggerFactory.getLogger(Reception.class);

    private final Engine engine;
    private final LinkedHashMap<Connection, Timers.Timer> strangers = new LinkedHashMap<>();

    Reception(Engine engine) {
        this.engine = engine;
    }

    Connection accept() {
        if (strangers.size() >= Limits.HANDSHAKES) {
            // The oldest goes, so that silent connections cannot lock a real peer out.
            strangers.firstEntry().getKey().close(Result.failure(Reason.BUSY, "too many connections are silent"));
        }
        Connection connection = new Connection(engine.platform, engine.key, false, this);
        Timers.Timer timer =
                engine.timers.timer(() -> connection.close(Result.failure(Reason.TIMED_OUT, "it stayed silent")));
        timer.set(engine.tuning.peerTimeoutNanos);
        strangers.put(connection, timer);
        return connection;
    }

    @Override
    public void frame(Connection from, FrameType type, Body body) throws ProtocolException {
        Result refusal = switch (type) {
            case LINK -> link(from, body.int32(1, Integer.MAX_VALUE, "the window size"));
            case JOIN -> join(from, body);
            default -> throw Link.unexpected(type);
        };
        if (refusal == null) {
            forget(from);
        } else {
            from.send(new Frame(FrameType.REFUSE).result(refusal));
            from.closeAfterFlush(refusal);
        }
    }

    private @Nullable Result link(Connection control, int windowBytes) {
        if (engine.closing()) {
            return Result.failure(Reason.CLOSED, "the bridge is closing");
        }
        if (engine.accepted.size() >= engine.tuning.maxPeers) {
            return engine.tooManyPeers();
        }
        new AcceptedLink(engine, control, windowBytes).welcome();
        return null;
    }

    private @Nullable Result join(Connection line, Body body) throws ProtocolException {
        AcceptedLink link = engine.accepted.get(body.int64());
        long routeId = body.int64();
        if (link != null && link.route(routeId) instanceof PipeRoute route) {
            return route.join(line, body.flag(), body.bytes());
        }
        return Result.failure(Reason.PATH_FAILED, "the route has closed");
    }

    @Override
    public void closed(Connection connection, Result cause) {
        forget(connection);
        LOG.atLevel(cause.reason() == Reason.UNAUTHENTICATED ? org.slf4j.event.Level.INFO : org.slf4j.event.Level.DEBUG)
                .log("Turned away {}: {}", connection.socket().remote(), cause.detail());
    }

    private void forget(Connection connection) {
        Timers.Timer timer = strangers.remove(connection);
        if (timer != null) {
            timer.clear();
        }
    }
}
