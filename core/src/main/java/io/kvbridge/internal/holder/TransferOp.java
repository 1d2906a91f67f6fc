package io.kvbridge.internal.holder;

import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Part;
import io.kvbridge.Reason;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.internal.lock.Refusals;
import io.kvbridge.internal.memory.ViewImpl;
import io.kvbridge.internal.op.Op;
import io.kvbridge.internal.op.OptionWarnings;
import io.kvbridge.internal.route.InstalledPath;
import io.kvbridge.internal.value.GrantPart;
import io.kvbridge.internal.value.GrantTicket;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.OptionsImpl;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.TransferFrame;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The holder's side of a transfer.
 *
 * <pre>
 * opening --ADMITTED--> copying --finish, and every copy decided--> [waiting for the note's receipt] --> verdict
 * </pre>
 */
public final class TransferOp extends Op implements Transfer {

    final GrantTicket ticket;
    final OptionsImpl options;
    /** Paths that cannot carry this transfer's memory, with the reasons. */
    final Map<InstalledPath, String> unsuited = new HashMap<>();

    private final DialedLinks links;

    /** The copies that have no verdict yet. */
    private final Set<CopyOp> copying = new LinkedHashSet<>();

    private @Nullable DialedLink link;
    private long id;
    private List<TransferFrame.RemotePart> remoteParts = List.of();
    private @Nullable Result firstFailure;
    private @Nullable String note;
    private boolean failsWithFirstCopy;
    private boolean copied;
    private boolean finishing;
    private boolean ownerKnows;

    /** It needs no lock. {@link #open} or {@link #copyWhole} then starts it. */
    public TransferOp(DialedLinks links, GrantTicket ticket, OptionsImpl options) {
        super(links.operations);
        this.links = links;
        this.ticket = ticket;
        this.options = options;
        note = options.noteText();
    }

    public Transfer open() {
        return operations.start(this::connect);
    }

    /** Copies each part whole, and finishes. If a view is refused, the owner hears nothing. */
    public Operation copyWhole(boolean writes, List<ViewImpl> views) {
        if (views.size() != ticket.partCount()) {
            throw new IllegalArgumentException(
                    "the grant has " + ticket.partCount() + " parts, but " + views.size() + " views were given");
        }
        List<CopyOp> copies = new ArrayList<>(views.size());
        views.forEach(view -> copies.add(newCopy(ticket.part(copies.size()), view, writes, null)));
        return operations.start(() -> {
            try {
                copies.forEach(CopyOp::reserve);
            } catch (IllegalStateException refused) {
                copies.forEach(CopyOp::releaseAccesses);
                throw refused;
            }
            failsWithFirstCopy = true;
            connect();
            copies.forEach(this::begin);
            finishing = true;
            return this;
        });
    }

    private TransferOp connect() {
        enlist();
        expireIn(options.timeoutNanos());
        DialedLink dialed = links.to(ticket.owner());
        Result refusal = dialed == null ? links.services.tooManyPeers() : dialed.refusalOfTransfer();
        if (refusal != null) {
            fail(refusal);
            return this;
        }
        link = dialed;
        id = link().nextId();
        link().transfers.put(id, this);
        link().send(new TransferFrame.Open(
                id, ticket.incarnation(), ticket.grant(), options.timeoutNanos(), options.layoutTag()));
        link().watch();
        return this;
    }

    long id() {
        return id;
    }

    DialedLink link() {
        return Objects.requireNonNull(link);
    }

    boolean admitted() {
        return !remoteParts.isEmpty();
    }

    TransferFrame.RemotePart remotePart(int index) {
        return remoteParts.get(index);
    }

    void onAdmitted(List<TransferFrame.RemotePart> parts) throws ProtocolException {
        if (admitted()) {
            return;
        }
        if (parts.size() != ticket.partCount()) {
            throw new ProtocolException(
                    "the grant has " + parts.size() + " parts, and its ticket " + ticket.partCount());
        }
        remoteParts = parts;
        List.copyOf(copying).forEach(CopyOp::advance);
        concludeIfDone();
    }

    void onEnded(Result result) {
        if (!result.succeeded()) {
            ownerKnows = true;
            fail(result);
        } else if (ownerKnows) {
            succeed();
        }
    }

    @Override
    public Part part(int index) {
        return ticket.part(index);
    }

    @Override
    public Operation copy(Part from, View to) {
        return copy(from, to, false, null);
    }

    @Override
    public Operation copy(Part from, View to, Options own) {
        return copy(from, to, false, links.warnings.check(own, OptionWarnings.Use.COPY));
    }

    @Override
    public Operation copy(View from, Part to) {
        return copy(to, from, true, null);
    }

    @Override
    public Operation copy(View from, Part to, Options own) {
        return copy(to, from, true, links.warnings.check(own, OptionWarnings.Use.COPY));
    }

    private Operation copy(Part part, View view, boolean writes, @Nullable OptionsImpl own) {
        CopyOp copy = newCopy((GrantPart) part, ViewImpl.of(links.services.pools(), view), writes, own);
        return monitor.call(() -> {
            if (finishing) {
                throw Refusals.wrongState("the transfer is finished; start every copy before finish()");
            }
            copy.reserve();
            begin(copy);
            return copy;
        });
    }

    private CopyOp newCopy(GrantPart part, ViewImpl view, boolean writes, @Nullable OptionsImpl own) {
        if (writes != ticket.writable()) {
            throw new IllegalArgumentException(
                    writes
                            ? "the ticket is for reading, and cannot be written to"
                            : "the ticket is for writing, and cannot be read");
        }
        if (!part.grant().equals(ticket.grant())) {
            throw new IllegalArgumentException("the part belongs to another ticket");
        }
        part.requireShapeOf(view);
        Limits.within(view.blockCount(), 0, Limits.BLOCKS_PER_COPY, "the number of blocks in one copy");
        return new CopyOp(operations, this, part, view, own);
    }

    private void begin(CopyOp copy) {
        copied = true;
        if (undecided()) {
            copying.add(copy);
        }
        copy.begin();
    }

    void copyDecided(CopyOp copy, Result result) {
        if (!copying.remove(copy)) {
            return;
        }
        count(result.path(), result.bytes());
        if (!result.succeeded() && firstFailure == null) {
            firstFailure = result;
        }
        concludeIfDone();
    }

    @Override
    public Operation finish() {
        return finishWith(null);
    }

    @Override
    public Operation finish(String text) {
        return finishWith(Limits.text(text, Limits.NOTE_BYTES, "a note"));
    }

    private Operation finishWith(@Nullable String text) {
        monitor.run(() -> {
            note = finishing || text == null ? note : text;
            finishing = true;
            concludeIfDone();
        });
        return this;
    }

    private void concludeIfDone() {
        if (!undecided() || ownerKnows) {
            return;
        }
        boolean over = finishing && copying.isEmpty();
        if (firstFailure != null && (over || failsWithFirstCopy)) {
            fail(firstFailure);
        } else if (over && admitted()) {
            tellOwner(Result.SUCCESS, note);
            if (note == null) {
                succeed();
            }
        }
    }

    private void tellOwner(Result result, @Nullable String withNote) {
        if (link != null && !ownerKnows) {
            ownerKnows = true;
            link.send(new TransferFrame.Finish(id, result, copied, withNote));
        }
    }

    @Override
    public void close() {
        monitor.run(() -> {
            if (!finishing) {
                fail(Result.failure(Reason.CANCELLED, this + " was closed before finish()"));
            }
        });
    }

    @Override
    protected void stop(Result result) {
        List.copyOf(copying).forEach(copy -> copy.fail(result));
        tellOwner(result, null);
        if (link != null) {
            link.transfers.remove(id);
        }
    }

    @Override
    protected boolean isSource() {
        return ticket.writable();
    }

    @Override
    protected String kind() {
        return ticket.writable() ? "write-transfer" : "read-transfer";
    }

    @Override
    protected String peer() {
        return link == null ? ticket.owner().toString() : link.peer();
    }

    @Override
    protected String waitingFor() {
        if (!admitted()) {
            return link().welcomed() ? "the owner to admit it" : "a connection";
        }
        if (!copying.isEmpty()) {
            return copying.iterator().next().waitingFor();
        }
        return finishing ? "the owner to acknowledge its note" : "finish() to be called";
    }

    @Override
    public String toString() {
        return "a transfer " + (ticket.writable() ? "to " : "from ") + ticket.owner();
    }
}
