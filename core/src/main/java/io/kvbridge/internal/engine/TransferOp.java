package io.kvbridge.internal.engine;

import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Part;
import io.kvbridge.Reason;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.internal.value.GrantPart;
import io.kvbridge.internal.value.GrantTicket;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Terms;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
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
final class TransferOp extends Op implements Transfer {
    /** What the owner has said of one part. */
    record RemotePart(String deviceKind, long runBytes, boolean gated) {}

    final GrantTicket ticket;
    final Terms terms;
    /** Paths that cannot carry this transfer's memory, with the reasons. */
    final Map<InstalledPath, String> unsuited = new HashMap<>();

    private final Set<CopyOp> undecided = new LinkedHashSet<>();
    private @Nullable DialedLink link;
    private long id;
    private List<RemotePart> remoteParts = List.of();
    private @Nullable Result firstFailure;
    private @Nullable String note;
    private boolean failsWithFirstCopy;
    private boolean copied;
    private boolean finishing;
    private boolean ownerKnows;

    private TransferOp(Engine engine, GrantTicket ticket, Terms terms) {
        super(engine);
        this.ticket = ticket;
        this.terms = terms;
        note = terms.noteText();
    }

    static TransferOp open(Engine engine, GrantTicket ticket, Terms terms) {
        TransferOp transfer = new TransferOp(engine, ticket, terms);
        transfer.connect();
        return transfer;
    }

    /** A transfer that copies each part whole, and finishes. If a view is refused, the owner hears nothing. */
    static TransferOp whole(Engine engine, GrantTicket ticket, Terms terms, boolean writes, List<ViewImpl> views) {
        if (views.size() != ticket.partCount()) {
            throw new IllegalArgumentException(
                    "the grant has " + ticket.partCount() + " parts, but " + views.size() + " views were given");
        }
        TransferOp transfer = new TransferOp(engine, ticket, terms);
        transfer.failsWithFirstCopy = true;
        List<CopyOp> copies = new ArrayList<>();
        try {
            views.forEach(view -> copies.add(transfer.prepare(ticket.part(copies.size()), view, writes, null)));
        } catch (RuntimeException refused) {
            copies.forEach(CopyOp::abandon);
            throw refused;
        }
        transfer.connect();
        copies.forEach(transfer::begin);
        transfer.finishing = true;
        return transfer;
    }

    private void connect() {
        expireIn(terms.timeoutNanos());
        DialedLink dialed = engine.linkTo(ticket.owner());
        if (dialed == null) {
            fail(engine.tooManyPeers());
        } else if (dialed.transfers.size() >= Limits.TRANSFERS_PER_PEER) {
            fail(Result.failure(Reason.BUSY, Limits.TRANSFERS_PER_PEER + " transfers with this peer are already open"));
        } else {
            link = dialed;
            id = dialed.nextId();
            dialed.transfers.put(id, this);
            dialed.send(Frame.about(FrameType.OPEN, id)
                    .int64(ticket.incarnation())
                    .int64(ticket.grant().high())
                    .int64(ticket.grant().low())
                    .int64(terms.timeoutNanos())
                    .text(terms.layoutTag()));
            dialed.watch();
        }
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

    RemotePart remotePart(int index) {
        return remoteParts.get(index);
    }

    void onAdmitted(Body body) throws ProtocolException {
        if (admitted()) {
            return;
        }
        List<RemotePart> parts = new ArrayList<>();
        for (int left = body.int32(ticket.partCount(), ticket.partCount(), "the number of parts"); left > 0; left--) {
            parts.add(new RemotePart(body.printable(), body.int64(), body.flag()));
        }
        remoteParts = parts;
        List.copyOf(undecided).forEach(CopyOp::advance);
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
    public Operation copy(Part from, View to, Options options) {
        return copy(from, to, false, (Terms) options);
    }

    @Override
    public Operation copy(View from, Part to) {
        return copy(to, from, true, null);
    }

    @Override
    public Operation copy(View from, Part to, Options options) {
        return copy(to, from, true, (Terms) options);
    }

    private Operation copy(Part part, View view, boolean writes, @Nullable Terms own) {
        return engine.monitor.call(() -> {
            CopyOp copy = prepare((GrantPart) part, ViewImpl.of(engine, view), writes, own);
            begin(copy);
            return copy;
        });
    }

    private CopyOp prepare(GrantPart part, ViewImpl view, boolean writes, @Nullable Terms own) {
        if (finishing) {
            throw new IllegalStateException("the transfer is finished; start every copy before finish()");
        }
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
        return new CopyOp(this, part, view, own);
    }

    private void begin(CopyOp copy) {
        copied = true;
        if (isOpen()) {
            undecided.add(copy);
        }
        copy.begin();
    }

    void copyDecided(CopyOp copy, Result result) {
        if (!undecided.remove(copy)) {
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
        engine.monitor.run(() -> {
            finishing = true;
            concludeIfDone();
        });
        return this;
    }

    @Override
    public Operation finish(String text) {
        Limits.text(text, Limits.NOTE_BYTES, "a note");
        engine.monitor.run(() -> note = finishing ? note : text);
        return finish();
    }

    private void concludeIfDone() {
        if (!isOpen() || ownerKnows) {
            return;
        }
        boolean over = finishing && undecided.isEmpty();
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
            Frame frame = Frame.about(FrameType.FINISH, id)
                    .result(result)
                    .flag(copied)
                    .flag(withNote != null);
            link.send(withNote == null ? frame : frame.text(withNote));
        }
    }

    @Override
    public void close() {
        engine.monitor.run(() -> {
            if (!finishing) {
                fail(Result.failure(Reason.CANCELLED, this + " was closed before finish()"));
            }
        });
    }

    @Override
    void stop(Result result) {
        List.copyOf(undecided).forEach(copy -> copy.fail(result));
        tellOwner(result, null);
        if (link != null) {
            link.transfers.remove(id);
        }
    }

    @Override
    boolean isSource() {
        return ticket.writable();
    }

    @Override
    String kind() {
        return ticket.writable() ? "write-transfer" : "read-transfer";
    }

    @Override
    String peer() {
        return link == null ? ticket.owner().toString() : link.peer();
    }

    @Override
    String waitingFor() {
        if (!admitted()) {
            return link().welcomed() ? "the owner to admit it" : "a connection";
        }
        if (!undecided.isEmpty()) {
            return undecided.iterator().next().waitingFor();
        }
        return finishing ? "the owner to acknowledge its note" : "finish() to be called";
    }

    @Override
    public String toString() {
        return "a transfer " + (ticket.writable() ? "to " : "from ") + ticket.owner();
    }
}
