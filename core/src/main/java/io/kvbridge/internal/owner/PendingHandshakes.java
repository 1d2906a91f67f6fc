package io.kvbridge.internal.owner;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.route.LinkServices;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.LinkFrame;
import java.net.ProtocolException;
import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * Keeps each accepted connection until it has proven the secret and said what it is for, or has taken too long.
 */
public final class PendingHandshakes implements Connection.Handler {
    private static final Result ANSWERED = Result.failure(Reason.CLOSED, "it only asked about a closed link");

    private final AcceptedLinks links;
    private final LinkServices services;
    private final Monitor monitor;
    private final LinkedHashMap<Connection, Timers.Timer> deadlines = new LinkedHashMap<>();

    public PendingHandshakes(AcceptedLinks links) {
        this.links = links;
        services = links.services;
        monitor = services.platform().monitor();
    }

    /** The connection for a socket that has just been accepted. Call it without the lock. */
    public Connection accept() {
        Connection connection = services.newConnection(null, this);
        monitor.runNow(() -> watch(connection));
        return connection;
    }

    private void watch(Connection connection) {
        if (deadlines.size() >= Limits.HANDSHAKES) {
            // The oldest goes, so that silent connections cannot lock a real peer out.
            deadlines.firstEntry().getKey().close(Result.failure(Reason.BUSY, "too many connections are silent"));
        }
        Timers.Timer deadline =
                monitor.timers().timer(() -> connection.close(Result.failure(Reason.TIMED_OUT, "it stayed silent")));
        deadline.set(services.tuning().peerTimeoutNanos);
        deadlines.put(connection, deadline);
    }

    @Override
    public void frame(Connection from, Frame frame) throws ProtocolException {
        switch (frame) {
            case LinkFrame.Hello hello -> handOver(from, links.accept(from, hello));
            case LinkFrame.Join join -> handOver(from, links.join(from, join));
            case LinkFrame.Mirror mirror -> handOver(from, links.mirror(from, mirror));
            case LinkFrame.End end -> {
                from.send(links.answer(end));
                from.closeAfterFlush(ANSWERED);
            }
            default -> throw frame.type().unexpected();
        }
    }

    private void handOver(Connection connection, @Nullable Result refusal) {
        if (refusal == null) {
            forget(connection);
        } else {
            connection.send(new LinkFrame.Refuse(refusal));
            connection.closeAfterFlush(refusal);
        }
    }

    @Override
    public void closed(Connection connection, Result cause) {
        forget(connection);
        Level level = cause.reason() == Reason.UNAUTHENTICATED ? Level.INFO : Level.DEBUG;
        monitor.log(level, "Turned away {}: {}", connection.remote(), cause.detail());
    }

    private void forget(Connection connection) {
        Timers.Timer deadline = deadlines.remove(connection);
        if (deadline != null) {
            deadline.clear();
        }
    }
}
