package io.kvbridge.internal.holder;

import io.kvbridge.Request;
import io.kvbridge.internal.op.Op;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.OptionsImpl;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.RequestFrame;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The asking side of a request. */
public final class RequestOp extends Op implements Request {
    /** Null for a request to the handler for text. */
    final @Nullable String service;

    private final Address owner;
    private byte @Nullable [] message;
    private @Nullable DialedLink link;
    private long id;
    private volatile byte @Nullable [] reply;

    private RequestOp(Operations operations, Address owner, @Nullable String service, byte[] message) {
        super(operations);
        this.owner = owner;
        this.service = service;
        this.message = message;
    }

    /** Takes the message over. Call it without the lock. */
    public static Request start(
            DialedLinks links, Address owner, @Nullable String service, byte[] message, OptionsImpl options) {
        Limits.within(message.length, 0, Limits.MESSAGE_BYTES, "the size in bytes of a request");
        RequestOp request = new RequestOp(links.operations, owner, service, message);
        return links.operations.start(() -> request.begin(links, options));
    }

    private RequestOp begin(DialedLinks links, OptionsImpl options) {
        enlist();
        expireIn(options.timeoutNanos());
        link = links.to(owner);
        if (link == null) {
            fail(links.services.tooManyPeers());
        } else {
            link.requests.add(this);
        }
        return this;
    }

    Frame takeFrame(long givenId) {
        id = givenId;
        Frame frame = new RequestFrame.Ask(id, service, Objects.requireNonNull(message));
        message = null;
        return frame;
    }

    void onReply(RequestFrame.Reply answer) {
        if (answer.result().succeeded()) {
            reply = answer.message();
            succeed();
        } else {
            fail(answer.result());
        }
    }

    @Override
    public Optional<String> reply() {
        return Optional.ofNullable(reply).map(bytes -> new String(bytes, StandardCharsets.UTF_8));
    }

    @Override
    public Optional<byte[]> replyBytes() {
        return Optional.ofNullable(reply).map(byte[]::clone);
    }

    @Override
    protected void stop(Result result) {
        message = null;
        if (link != null) {
            link.requests.remove(this, id);
        }
    }

    @Override
    protected boolean usesMemory() {
        return false;
    }

    @Override
    protected String kind() {
        return "request";
    }

    @Override
    protected String peer() {
        return owner.toString();
    }

    @Override
    protected String waitingFor() {
        if (link == null || !link.welcomed()) {
            return "a connection";
        }
        return id == 0 ? "the peer to read earlier requests" : "the reply";
    }

    @Override
    public String toString() {
        return "a request to " + owner;
    }
}
