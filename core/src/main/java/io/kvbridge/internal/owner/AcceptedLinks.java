package io.kvbridge.internal.owner;

import io.kvbridge.Reason;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.observe.Outline;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.route.LinkServices;
import io.kvbridge.internal.route.Route;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.LinkFrame;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The links that holders have dialled. A closed one is kept while either side may still have to say that its
 * reads have stopped.
 */
public final class AcceptedLinks {
    final LinkServices services;
    final Grants grants;
    final Services handlers;
    private final Operations operations;
    private final Map<Long, AcceptedLink> open = new LinkedHashMap<>();
    private final Map<Long, AcceptedLink> closed = new HashMap<>();

    public AcceptedLinks(LinkServices services, Operations operations, Grants grants, Services handlers) {
        this.services = services;
        this.operations = operations;
        this.grants = grants;
        this.handlers = handlers;
    }

    boolean closing() {
        return operations.closing();
    }

    /** Opens a link; or returns why not. */
    @Nullable
    Result accept(Connection control, LinkFrame.Hello hello) {
        if (closing()) {
            return Result.failure(Reason.CLOSED, "the bridge is closing");
        }
        if (open.size() >= services.tuning().maxPeers) {
            return services.tooManyPeers();
        }
        AcceptedLink link = new AcceptedLink(this, control);
        open.put(link.token(), link);
        link.welcome(control, hello);
        return null;
    }

    /** Gives another control connection to the link that it names; or returns why not. */
    @Nullable
    Result mirror(Connection control, LinkFrame.Mirror mirror) {
        AcceptedLink link = open.get(mirror.token());
        return link == null
                ? Result.failure(Reason.REFUSED, "the link has closed, or is with another bridge")
                : link.control.acceptMirror(control, mirror.firstFrame());
    }

    /** Gives a connection to the route that it names; or returns why not. */
    @Nullable
    Result join(Connection line, LinkFrame.Join join) {
        AcceptedLink link = open.get(join.token());
        Route route = link == null ? null : link.route(join.route());
        return route == null ? Result.failure(Reason.PATH_FAILED, "the route has closed") : route.join(line, join);
    }

    /** The answer to a holder that says how its end of a closed link stands. */
    Frame answer(LinkFrame.End end) {
        if (end.incarnation() != grants.incarnation) {
            return new LinkFrame.Refuse(Result.failure(Reason.REFUSED, "the link was with another bridge"));
        }
        AcceptedLink link = open.getOrDefault(end.token(), closed.get(end.token()));
        // A link is forgotten only after its last attempt, so an unknown one has no reads.
        return new LinkFrame.End(
                end.token(), grants.incarnation, link == null || link.holderHasClosed(end.readsStopped()));
    }

    void moveToClosed(AcceptedLink link) {
        open.remove(link.token());
        closed.put(link.token(), link);
    }

    void forget(AcceptedLink link) {
        closed.remove(link.token());
    }

    /** The holder's host of each open link. */
    public List<String> hosts() {
        return open.values().stream().map(link -> link.host).toList();
    }

    /** Whether any holder still has a transfer open. */
    public boolean anyAdmitted() {
        return open.values().stream().anyMatch(AcceptedLink::hasAdmissions);
    }

    public boolean anyUnanswered() {
        return open.values().stream().anyMatch(link -> link.requests.anyUnanswered());
    }

    /** Whether the holder of a closed link has yet to hear that this side's reads have stopped. */
    public boolean anyHolderWaits() {
        return closed.values().stream().anyMatch(AcceptedLink::holderWaits);
    }

    public void closeAll() {
        List.copyOf(open.values()).forEach(link -> link.close(Result.BRIDGE_CLOSED));
    }

    public void describe(Outline out) {
        out.list(
                0,
                "holders",
                List.copyOf(open.values()),
                link -> out.line(0, "the link from " + link.peer() + ": " + link.attemptCount() + " copies in flight"));
    }
}
