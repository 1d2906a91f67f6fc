package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.observe.RateMeter;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The holder's end of a link. */
final class DialedLink extends Link {
    final Map<Long, TransferOp> transfers = new LinkedHashMap<>();
    final Map<Long, RequestOp> requests = new LinkedHashMap<>();
    final PathChooser chooser;
    final RateMeter rate = new RateMeter();
    private final Address owner;
    private final String peer;
    private final Connection control;
    private long lastId;
    private long token;
    private boolean welcomed;

    DialedLink(Engine engine, Address owner) {
        super(engine);
        this.owner = owner;
        peer = owner.toString();
        chooser = new PathChooser(this);
        control = new Connection(engine.platform, engine.key, true, this);
        control.send(new Frame(FrameType.LINK).int32(windowBytes));
        engine.platform.dial(owner, control);
    }

    /** Ids rise, and frames that introduce one are sent in that order, so the owner can tell a repeat. */
    long nextId() {
        return ++lastId;
    }

    /** What a pipe's line shows in order to join this link. */
    long token() {
        return token;
    }

    boolean welcomed() {
        return welcomed;
    }

    @Override
    void roleFrame(Connection from, FrameType type, Body body) throws ProtocolException {
        switch (type) {
            case WELCOME -> welcome(body);
            case REFUSE -> close(body.failure());
            case ADMITTED -> {
                TransferOp transfer = transfers.get(body.int64());
                if (transfer != null) {
                    transfer.onAdmitted(body);
                }
            }
            case ENDED -> {
                TransferOp transfer = transfers.get(body.int64());
                if (transfer != null) {
                    transfer.onEnded(body.result());
                }
            }
            case REPLY -> {
                RequestOp request = requests.get(body.int64());
                if (request != null) {
                    request.onReply(body);
                }
            }
            default -> throw unexpected(type);
        }
    }

    private void welcome(Body body) throws ProtocolException {
        if (welcomed) {
            return;
        }
        token = body.int64();
        windowBytes = Math.min(windowBytes, body.int32(1, Integer.MAX_VALUE, "the window size"));
        Set<String> paths = new HashSet<>();
        for (int left = body.int32(0, Limits.ROUTES_PER_PEER, "the number of paths"); left > 0; left--) {
            paths.add(body.printable());
        }
        chooser.ownerHas(paths);
        welcomed = true;
    }

    void failOperations(Result cause) {
        List.copyOf(transfers.values()).forEach(transfer -> transfer.fail(cause));
        List.copyOf(requests.values()).forEach(request -> request.fail(cause));
    }

    @Override
    Result describeLoss(Result cause) {
        if (welcomed) {
            return super.describeLoss(cause);
        }
        Reason reason = cause.reason() == Reason.PEER_LOST ? Reason.UNREACHABLE : cause.reason();
        return Result.failure(reason, "cannot connect to " + owner + ": " + cause.detail());
    }

    @Override
    void lost(Result cause) {
        engine.dialed.remove(owner, this);
        failOperations(cause);
        chooser.close();
    }

    @Override
    void routeChanged(Route route) {
        chooser.routeChanged(route);
    }

    @Override
    boolean busy() {
        return !transfers.isEmpty() || !requests.isEmpty() || !attempts.isEmpty();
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
