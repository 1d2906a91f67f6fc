package io.kvbridge.internal.engine;

import io.kvbridge.Request;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Terms;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The asking side of a request. */
final class RequestOp extends Op implements Request {
    private final Address owner;
    private @Nullable DialedLink link;
    private long id;
    private volatile @Nullable String reply;

    private RequestOp(Engine engine, Address owner) {
        super(engine);
        this.owner = owner;
    }

    static RequestOp start(Engine engine, Address owner, String message, Terms terms) {
        RequestOp request = new RequestOp(engine, owner);
        request.expireIn(terms.timeoutNanos());
        DialedLink link = engine.linkTo(owner);
        if (link == null) {
            request.fail(engine.tooManyPeers());
        } else if (link.requests.size() >= Limits.REQUESTS_PER_PEER) {
            request.fail(AcceptedLink.TOO_MANY_REQUESTS);
        } else {
            request.link = link;
            request.id = link.nextId();
            link.requests.put(request.id, request);
            link.send(Frame.about(FrameType.REQUEST, request.id).text(message));
            link.watch();
        }
        return request;
    }

    void onReply(Body body) throws ProtocolException {
        Result result = body.result();
        if (result.succeeded()) {
            reply = body.text(Limits.MESSAGE_BYTES);
            succeed();
        } else {
            fail(result);
        }
    }

    @Override
    public Optional<String> reply() {
        return Optional.ofNullable(reply);
    }

    @Override
    void stop(Result result) {
        if (link != null) {
            link.requests.remove(id);
        }
    }

    @Override
    String kind() {
        return "request";
    }

    @Override
    String peer() {
        return owner.toString();
    }

    @Override
    String waitingFor() {
        return link != null && link.welcomed() ? "the reply" : "a connection";
    }

    @Override
    public String toString() {
        return "a request to " + owner;
    }
}
