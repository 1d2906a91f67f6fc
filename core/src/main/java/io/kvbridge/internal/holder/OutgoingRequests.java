package io.kvbridge.internal.holder;

import io.kvbridge.Reason;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Capability;
import io.kvbridge.internal.wire.RequestFrame;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;

/**
 * The requests to one owner. They wait here while the connection is congested, so one that ends unsent leaves
 * nothing behind.
 */
final class OutgoingRequests {
    private final DialedLink link;
    private final LinkedHashSet<RequestOp> unsent = new LinkedHashSet<>();
    private final Map<Long, RequestOp> sent = new LinkedHashMap<>();

    OutgoingRequests(DialedLink link) {
        this.link = link;
    }

    int count() {
        return unsent.size() + sent.size();
    }

    void add(RequestOp request) {
        if (count() >= Limits.REQUESTS_PER_PEER) {
            request.fail(Result.failure(
                    Reason.BUSY, Limits.REQUESTS_PER_PEER + " requests to this peer are already unanswered"));
            return;
        }
        unsent.add(request);
        sendWaiting();
        link.watch();
    }

    void sendWaiting() {
        while (!unsent.isEmpty() && link.welcomed() && !link.control.congested()) {
            RequestOp request = unsent.removeFirst();
            if (request.service != null && !link.peerHas(Capability.SERVICES)) {
                request.fail(Result.failure(
                        Reason.INCOMPATIBLE, link.peer() + " runs kvbridge 0.1, which has no services; upgrade it"));
            } else {
                long id = link.nextId();
                sent.put(id, request);
                link.send(request.takeFrame(id));
            }
        }
    }

    void onReply(RequestFrame.Reply reply) {
        RequestOp request = sent.remove(reply.request());
        if (request != null) {
            request.onReply(reply);
        }
    }

    /** The request has its verdict. {@code id} is 0 if it was never sent. */
    void remove(RequestOp request, long id) {
        unsent.remove(request);
        if (sent.remove(id) != null && request.service != null) {
            link.send(new RequestFrame.Abandon(id));
        }
    }

    void failAll(Result cause) {
        List.copyOf(sent.values()).forEach(request -> request.fail(cause));
        List.copyOf(unsent).forEach(request -> request.fail(cause));
    }
}
