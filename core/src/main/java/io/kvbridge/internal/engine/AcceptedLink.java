package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.value.GrantId;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.Transport;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The owner's end of a link. It trusts nothing that the holder sends but grant ids, and checks those. */
final class AcceptedLink extends Link {
    static final Result TOO_MANY_REQUESTS =
            Result.failure(Reason.BUSY, Limits.REQUESTS_PER_PEER + " requests to this peer are already unanswered");

    /** The peer without its port, which is a new one for each connection. */
    final String host;

    private final Connection control;
    private final String peer;
    private final long token;
    private final Map<Long, Admission> admissions = new LinkedHashMap<>();
    /** How many transfers pin each grant, whose blocks count once. */
    private final Map<GrantOp, Integer> pins = new HashMap<>();

    private long pinnedBlocks;
    private long lastIntroducedId;
    private int unansweredRequests;
    private int routesAwaitingTheirPath;

    AcceptedLink(Engine engine, Connection control, int peerWindowBytes) {
        super(engine);
        this.control = control;
        peer = control.socket().remote();
        host = peer.replaceFirst(":\\d+$", "");
        token = engine.platform.random().nextLong();
        windowBytes = Math.min(windowBytes, peerWindowBytes);
    }

    void welcome() {
        engine.accepted.put(token, this);
        control.handOver(this);
        Frame welcome = Frame.about(FrameType.WELCOME, token).int32(windowBytes).int32(engine.paths.size());
        engine.paths.forEach(path -> welcome.text(path.name));
        send(welcome);
    }

    @Override
    void roleFrame(Connection from, FrameType type, Body body) throws ProtocolException {
        if (type == FrameType.LINK) {
            return;
        }
        long id = body.int64();
        if (type == FrameType.COPY) {
            copy(from, id, body);
        } else if (type == FrameType.FINISH) {
            Admission admission = admissions.get(id);
            if (admission != null) {
                admission.finish(body);
            }
        } else if (isNew(id)) {
            switch (type) {
                case OPEN -> open(id, body);
                case ROUTE_OPEN -> openRoute(id, body);
                case REQUEST -> request(id, body.text(Limits.MESSAGE_BYTES));
                default -> throw unexpected(type);
            }
        }
    }

    private boolean isNew(long id) {
        boolean fresh = id > lastIntroducedId;
        lastIntroducedId = Math.max(id, lastIntroducedId);
        return fresh;
    }

    private void open(long id, Body body) throws ProtocolException {
        long incarnation = body.int64();
        GrantOp grant = engine.grants.get(new GrantId(body.int64(), body.int64()));
        long timeoutNanos = body.int64(1, Limits.TIMEOUT.toNanos(), "a timeout");
        Result refusal = refusal(incarnation, grant, body.text(Limits.NAME_BYTES));
        if (refusal != null) {
            send(Frame.about(FrameType.ENDED, id).result(refusal));
            return;
        }
        Admission admission = new Admission(this, id, Objects.requireNonNull(grant), timeoutNanos);
        admissions.put(id, admission);
        if (pins.merge(grant, 1, Integer::sum) == 1) {
            pinnedBlocks += grant.blockCount();
        }
        send(admission.admittedFrame());
        watch();
    }

    private @Nullable Result refusal(long incarnation, @Nullable GrantOp grant, String layoutTag) {
        if (incarnation != engine.incarnation) {
            return Result.failure(Reason.STALE_TICKET, "the ticket is from another bridge, or from before a restart");
        }
        if (grant == null) {
            return Result.failure(Reason.STALE_TICKET, "the grant has expired, was cancelled, or is over");
        }
        if (admissions.size() >= Limits.TRANSFERS_PER_PEER) {
            return Result.failure(
                    Reason.BUSY, "this peer already has " + Limits.TRANSFERS_PER_PEER + " transfers open");
        }
        long wanted = pinnedBlocks + (pins.containsKey(grant) ? 0 : grant.blockCount());
        if (wanted > engine.tuning.maxPinnedBlocksPerPeer) {
            return Result.failure(
                    Reason.BUSY,
                    "this peer would pin " + wanted + " blocks, and max-pinned-blocks-per-peer is "
                            + engine.tuning.maxPinnedBlocksPerPeer);
        }
        return grant.refusal(layoutTag);
    }

    void dismiss(Admission admission) {
        admissions.remove(admission.id);
        if (pins.computeIfPresent(admission.grant, (_, count) -> count == 1 ? null : count - 1) == null) {
            pinnedBlocks -= admission.grant.blockCount();
        }
    }

    private void copy(Connection from, long id, Body body) throws ProtocolException {
        Admission admission = admissions.get(body.int64());
        Route route = route(body.int64());
        if (id <= 0 || attempts.containsKey(id) || (route != null && !route.isNewAttempt(id))) {
            return;
        }
        Result refusal;
        if (admission == null) {
            // The ENDED frame that says why may be behind this one, on another connection.
            refusal = Result.failure(Reason.STALE_TICKET, "the transfer has ended", Result.Retry.LATER);
        } else if (route == null || !route.isReady()) {
            refusal = Result.failure(Reason.PATH_FAILED, "the route has closed", Result.Retry.LATER);
        } else if (attempts.size() >= Limits.COPIES_PER_PEER) {
            refusal = Result.failure(
                    Reason.BUSY, "this peer already has " + Limits.COPIES_PER_PEER + " copies in flight");
        } else {
            refusal = admission.copy(id, route, body);
        }
        if (refusal != null) {
            from.send(Frame.about(FrameType.STOP, id).result(refusal));
        }
    }

    private void openRoute(long id, Body body) throws ProtocolException {
        InstalledPath path = engine.path(body.printable());
        boolean holderReads = body.flag();
        byte[] peerAddress = body.bytes();
        if (path == null || routes.size() + routesAwaitingTheirPath >= Limits.ROUTES_PER_PEER || engine.closing()) {
            send(Route.closeFrame(
                    id,
                    path == null,
                    path == null ? "the path is not installed or allowed" : "no more routes are taken"));
            return;
        }
        routesAwaitingTheirPath++;
        path.whenTried(() -> {
            routesAwaitingTheirPath--;
            Transport transport = path.transport();
            if (transport == null) {
                send(Route.closeFrame(id, path.hopeless(), path.failure()));
            } else if (!isClosed()) {
                Route.create(this, path, transport, holderReads).accept(id, peerAddress);
            }
        });
    }

    private void request(long id, String message) {
        Function<String, String> handler = engine.setup.handler;
        if (handler == null) {
            reply(id, Result.failure(Reason.REFUSED, "this bridge answers no requests"), "");
        } else if (unansweredRequests >= Limits.REQUESTS_PER_PEER) {
            reply(id, TOO_MANY_REQUESTS, "");
        } else {
            unansweredRequests++;
            engine.monitor.callBack(() -> answer(id, handler, message));
        }
    }

    private void answer(long id, Function<String, String> handler, String message) {
        Runnable step;
        try {
            String reply = Limits.text(handler.apply(message), Limits.MESSAGE_BYTES, "a reply");
            step = () -> reply(id, Result.SUCCESS, reply);
        } catch (RuntimeException | Error e) {
            step = () -> reply(id, Result.failure(Reason.REFUSED, Result.printable(Result.describe(e))), "");
        }
        engine.monitor.run(() -> unansweredRequests--);
        engine.monitor.run(step);
    }

    private void reply(long id, Result result, String text) {
        send(Frame.about(FrameType.REPLY, id).result(result).text(text));
    }

    @Override
    Result describeLoss(Result cause) {
        return super.describeLoss(Result.failure(Reason.PEER_LOST, cause.detail()));
    }

    @Override
    void lost(Result cause) {
        engine.accepted.remove(token);
        List.copyOf(admissions.values()).forEach(admission -> admission.end(cause, false, null));
    }

    boolean hasAdmissions() {
        return !admissions.isEmpty();
    }

    @Override
    boolean busy() {
        return !admissions.isEmpty() || !attempts.isEmpty();
    }

    @Override
    Connection control() {
        return control;
    }

    @Override
    String peer() {
        return peer;
    }
}
