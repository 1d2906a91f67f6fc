package io.kvbridge.internal.holder;

import io.kvbridge.Reason;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.FrameSink;
import io.kvbridge.internal.observe.RateMeter;
import io.kvbridge.internal.route.Link;
import io.kvbridge.internal.route.Route;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Capability;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.LinkFrame;
import io.kvbridge.internal.wire.RequestFrame;
import io.kvbridge.internal.wire.TransferFrame;
import java.net.ProtocolException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The holder's end of a link. */
final class DialedLink extends Link {
    /** How many frames may wait beyond the two that each open transfer can have there. */
    private static final int SPARE_QUEUED_FRAMES = 1 << 14;

    final Map<Long, TransferOp> transfers = new LinkedHashMap<>();
    final OutgoingRequests requests = new OutgoingRequests(this);
    final PathChooser chooser;
    final RateMeter rate = new RateMeter();
    private final DialedLinks links;
    private final Address owner;
    private final String peer;
    private final OwnerAddresses addresses = new OwnerAddresses(this);
    private LinkFrame.@Nullable Welcome welcome;
    private @Nullable LinkEnd end;

    DialedLink(DialedLinks links, Address owner) {
        super(links.services);
        this.links = links;
        this.owner = owner;
        peer = owner.toString();
        chooser = new PathChooser(this);
        addresses.dialFirst(owner);
        control.send(new LinkFrame.Hello(windowBytes(), Capability.ALL));
    }

    boolean welcomed() {
        return welcome != null;
    }

    /** Why no transfer can be opened now; null if one can. */
    @Nullable
    Result refusalOfTransfer() {
        if (transfers.size() >= Limits.TRANSFERS_PER_PEER) {
            return Result.failure(
                    Reason.BUSY, Limits.TRANSFERS_PER_PEER + " transfers with this peer are already open");
        }
        // Without this, the frames of transfers that have timed out would pile up for a frozen owner.
        if (control.queuedFrames() >= 2 * transfers.size() + SPARE_QUEUED_FRAMES
                || control.queuedBytes() > Limits.QUEUED_BYTES_PER_PEER) {
            return Result.failure(Reason.BUSY, peer + " is not reading what is sent to it");
        }
        return null;
    }

    @Override
    protected void roleFrame(FrameSink from, Frame frame) throws ProtocolException {
        switch (frame) {
            case TransferFrame.Admitted admitted -> {
                TransferOp transfer = transfers.get(admitted.transfer());
                if (transfer != null) {
                    transfer.onAdmitted(admitted.parts());
                }
            }
            case TransferFrame.Ended ended -> {
                TransferOp transfer = transfers.get(ended.transfer());
                if (transfer != null) {
                    transfer.onEnded(ended.result());
                }
            }
            case RequestFrame.Reply reply -> requests.onReply(reply);
            case LinkFrame.Welcome answer -> onWelcome(answer);
            case LinkFrame.Refuse refuse -> close(refuse.cause());
            default -> throw frame.type().unexpected();
        }
    }

    private void onWelcome(LinkFrame.Welcome answer) {
        if (welcome == null) {
            welcome = answer;
            agree(answer.windowBytes(), answer.capabilities());
            chooser.ownerHas(answer.paths());
            addresses.add(answer.addresses());
            requests.sendWaiting();
        }
    }

    @Override
    public void hasRoom() {
        chooser.resumeWaiting();
        requests.sendWaiting();
    }

    @Override
    protected Result describeLoss(Result cause) {
        if (welcomed()) {
            return super.describeLoss(cause);
        }
        Reason reason = cause.reason() == Reason.PEER_LOST ? Reason.UNREACHABLE : cause.reason();
        return Result.failure(reason, "cannot connect to " + owner + ": " + cause.detail());
    }

    @Override
    protected void lost(Result cause) {
        links.remove(owner, this);
        List.copyOf(transfers.values()).forEach(transfer -> transfer.fail(cause));
        requests.failAll(cause);
        chooser.close();
    }

    @Override
    protected void afterClosing() {
        if (end != null) {
            end.linkChanged();
        } else if (welcome != null && peerHas(Capability.LINK_END) && (gaveUpARead() || peerHasRead())) {
            end = new LinkEnd(this, welcome.incarnation(), links.ending);
            end.dial();
        }
    }

    @Override
    protected void routeChanged(Route route) {
        chooser.routeChanged(route);
    }

    @Override
    protected boolean busy() {
        return !transfers.isEmpty() || requests.count() > 0 || attemptCount() > 0;
    }

    @Override
    public int addressCount() {
        return addresses.count();
    }

    @Override
    protected void redial() {
        addresses.redial();
    }

    @Override
    protected void addressReached(Connection connection) {
        addresses.reached(connection);
        super.addressReached(connection);
    }

    @Override
    protected void addressLost(Connection connection, Result cause) {
        addresses.lost(connection, cause);
        super.addressLost(connection, cause);
    }

    @Override
    protected String ownerHost() {
        return owner.host();
    }

    @Override
    public long token() {
        return Objects.requireNonNull(welcome).token();
    }

    @Override
    public String peer() {
        return peer;
    }
}
