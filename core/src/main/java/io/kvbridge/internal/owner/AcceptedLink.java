package io.kvbridge.internal.owner;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.FrameSink;
import io.kvbridge.internal.route.InstalledPath;
import io.kvbridge.internal.route.Link;
import io.kvbridge.internal.route.Route;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.internal.wire.Capability;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.internal.wire.LinkFrame;
import io.kvbridge.internal.wire.RequestFrame;
import io.kvbridge.internal.wire.RouteFrame;
import io.kvbridge.internal.wire.TransferFrame;
import io.kvbridge.spi.Transport;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The owner's end of a link. It trusts nothing that the holder sends but grant ids, and checks those. */
final class AcceptedLink extends Link {
    /** The peer without its port, which is a new one for each connection. */
    final String host;

    final IncomingRequests requests;
    private final AcceptedLinks links;

    private final String peer;
    private final long token;
    private final Map<Long, Admission> admissions = new LinkedHashMap<>();

    /** How many transfers pin each grant, whose blocks count once. */
    private final Map<GrantOp, Integer> pins = new HashMap<>();

    /** Set while the holder of the closed link may dial to ask whether this side's reads have stopped. */
    private final Timers.Timer holderExpected;

    private long pinnedBlocks;
    private long lastIntroducedId;
    private int routesAwaitingTheirPath;

    AcceptedLink(AcceptedLinks links, Connection first) {
        super(links.services);
        this.links = links;
        peer = first.remote();
        host = peer.substring(0, peer.contains(":") ? peer.lastIndexOf(':') : peer.length());
        token = services.platform().random().nextLong();
        requests = new IncomingRequests(this, links.handlers);
        holderExpected = monitor.timers().timer(this::afterClosing);
    }

    void welcome(Connection first, LinkFrame.Hello hello) {
        agree(hello.windowBytes(), hello.capabilities());
        control.open(first);
        send(new LinkFrame.Welcome(
                token,
                windowBytes(),
                services.paths().names(),
                Capability.ALL,
                links.grants.incarnation,
                services.addresses().size() > 1 ? services.addresses() : List.of()));
    }

    @Override
    protected void roleFrame(FrameSink from, Frame frame) throws ProtocolException {
        if (frame instanceof TransferFrame.Copy copy) {
            copy(from, copy);
        } else if (frame instanceof TransferFrame.Open open) {
            ifNew(open.transfer(), () -> open(open));
        } else if (frame instanceof TransferFrame.Finish finish) {
            Admission admission = admissions.get(finish.transfer());
            if (admission != null) {
                admission.finish(finish);
            }
        } else if (frame instanceof RouteFrame.Open open) {
            ifNew(open.route(), () -> openRoute(open));
        } else if (frame instanceof RequestFrame.Ask ask) {
            ifNew(ask.request(), () -> requests.ask(ask));
        } else if (frame instanceof RequestFrame.Abandon abandon) {
            requests.abandon(abandon.request());
        } else if (frame.type() != FrameType.LINK) {
            throw frame.type().unexpected();
        }
    }

    /** The holder's ids rise, so a lower one is a repeat. */
    private void ifNew(long id, Runnable handle) {
        if (id > lastIntroducedId) {
            lastIntroducedId = id;
            handle.run();
        }
    }

    private void open(TransferFrame.Open open) {
        GrantOp grant = links.grants.find(open);
        Result refusal = grant == null ? links.grants.stale(open) : refusal(grant, open.layoutTag());
        if (refusal != null) {
            send(new TransferFrame.Ended(open.transfer(), refusal));
            return;
        }
        Admission admission = new Admission(this, open.transfer(), Objects.requireNonNull(grant), open.timeoutNanos());
        admissions.put(admission.id, admission);
        if (pins.merge(grant, 1, Integer::sum) == 1) {
            pinnedBlocks += grant.blockCount();
        }
        send(admission.admittedFrame());
        watch();
    }

    private @Nullable Result refusal(GrantOp grant, String layoutTag) {
        if (admissions.size() >= Limits.TRANSFERS_PER_PEER) {
            return Result.failure(
                    Reason.BUSY, "this peer already has " + Limits.TRANSFERS_PER_PEER + " transfers open");
        }
        long wanted = pinnedBlocks + (pins.containsKey(grant) ? 0 : grant.blockCount());
        if (wanted > tuning.maxPinnedBlocksPerPeer) {
            return Result.failure(
                    Reason.BUSY,
                    "this peer would pin " + wanted + " blocks, and max-pinned-blocks-per-peer is "
                            + tuning.maxPinnedBlocksPerPeer);
        }
        return grant.refusal(layoutTag);
    }

    void dismiss(Admission admission) {
        admissions.remove(admission.id);
        if (pins.computeIfPresent(admission.grant, (_, count) -> count == 1 ? null : count - 1) == null) {
            pinnedBlocks -= admission.grant.blockCount();
        }
    }

    private void copy(FrameSink from, TransferFrame.Copy copy) throws ProtocolException {
        long id = copy.attempt();
        Admission admission = admissions.get(copy.transfer());
        Route route = route(copy.route());
        if (id <= 0 || hasAttempt(id) || (route != null && !route.isNewAttempt(id))) {
            return;
        }
        Result refusal;
        if (admission == null) {
            // The ENDED frame that says why may be behind this one, on another connection.
            refusal = Result.failure(Reason.STALE_TICKET, "the transfer has ended", Result.Retry.LATER);
        } else if (route == null || !route.isReady()) {
            refusal = Result.failure(Reason.PATH_FAILED, "the route has closed", Result.Retry.LATER);
        } else if (attemptCount() >= Limits.COPIES_PER_PEER) {
            refusal = Result.failure(
                    Reason.BUSY, "this peer already has " + Limits.COPIES_PER_PEER + " copies in flight");
        } else if (route.frames().queuedBytes() > Limits.QUEUED_BYTES_PER_PEER) {
            refusal = Result.failure(Reason.BUSY, "this peer is not reading what is sent to it", Result.Retry.LATER);
        } else {
            refusal = admission.copy(copy, route);
        }
        if (refusal != null) {
            from.send(new AttemptFrame.Stop(id, refusal));
        }
    }

    private void openRoute(RouteFrame.Open open) {
        InstalledPath path = services.paths().named(open.path());
        if (path == null) {
            send(new RouteFrame.Close(open.route(), true, "the path is not installed or allowed"));
            return;
        }
        if (routeCount() + routesAwaitingTheirPath >= Limits.ROUTES_PER_PEER || links.closing()) {
            send(new RouteFrame.Close(open.route(), false, "no more routes are taken"));
            return;
        }
        routesAwaitingTheirPath++;
        path.whenTried(() -> {
            routesAwaitingTheirPath--;
            Transport transport = path.transport();
            if (transport == null) {
                send(new RouteFrame.Close(open.route(), path.unavailable(), path.failure()));
            } else if (!isClosed()) {
                newRoute(path, transport, open.holderReads()).accept(open);
            }
        });
    }

    @Override
    protected Result describeLoss(Result cause) {
        return super.describeLoss(Result.failure(Reason.PEER_LOST, cause.detail()));
    }

    @Override
    protected void lost(Result cause) {
        links.moveToClosed(this);
        List.copyOf(admissions.values()).forEach(admission -> admission.end(cause, false, null));
        requests.abandonAll();
        if (gaveUpARead() && peerHas(Capability.LINK_END)) {
            holderExpected.set(tuning.peerTimeoutNanos);
        }
    }

    @Override
    protected void afterClosing() {
        if (attemptCount() == 0 && !holderWaits()) {
            links.forget(this);
        }
    }

    /**
     * The holder has closed its end. Returns whether this side's reads have stopped, which the holder is then told.
     */
    boolean holderHasClosed(boolean itsReadsHaveStopped) {
        close(describeLoss(Result.failure(Reason.PEER_LOST, "it has closed the link")));
        if (itsReadsHaveStopped) {
            peerReadsHaveStopped();
        }
        if (!readsHaveStopped()) {
            return false;
        }
        holderExpected.clear();
        afterClosing();
        return true;
    }

    boolean holderWaits() {
        return holderExpected.isSet();
    }

    boolean hasAdmissions() {
        return !admissions.isEmpty();
    }

    @Override
    protected boolean busy() {
        return !admissions.isEmpty() || attemptCount() > 0 || requests.anyUnanswered();
    }

    @Override
    protected @Nullable String ownerHost() {
        return null;
    }

    @Override
    public long token() {
        return token;
    }

    @Override
    public String peer() {
        return peer;
    }
}
