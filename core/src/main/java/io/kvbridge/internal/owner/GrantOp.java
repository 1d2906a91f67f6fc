package io.kvbridge.internal.owner;

import io.kvbridge.Grant;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.fencing.Filling;
import io.kvbridge.fencing.Indices;
import io.kvbridge.internal.memory.Reservation;
import io.kvbridge.internal.memory.ViewImpl;
import io.kvbridge.internal.observe.Labels;
import io.kvbridge.internal.op.Op;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.op.Signal;
import io.kvbridge.internal.value.GrantTicket;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.OptionsImpl;
import io.kvbridge.internal.value.Result;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The owner's side of a grant: whom it admits, and what ends it. */
final class GrantOp extends Op implements Grant {
    final boolean writable;
    final List<Reservation> parts = new ArrayList<>();

    /** For each part of a write grant; empty for a read grant. */
    final List<Filling> fillings = new ArrayList<>();

    /** Copies that have their verdict, but still keep their range closed. */
    int drainingCopies;

    private final Grants grants;
    private final OptionsImpl options;
    private final GrantTicket ticket;
    private final Set<Admission> admissions = new LinkedHashSet<>();
    private final ArrayDeque<String> notes = new ArrayDeque<>(0);
    private final Signal<List<String>> allNotes;
    private String holder = Labels.NO_PEER;
    private long blockCount;
    private int firstUnfilledPart;
    private int admitted;
    private int finished;

    GrantOp(Operations operations, Grants grants, OptionsImpl options, GrantTicket ticket) {
        super(operations);
        this.grants = grants;
        this.options = options;
        this.ticket = ticket;
        writable = ticket.writable();
        allNotes = new Signal<>(monitor);
        if (writable) {
            ticket.parts().forEach(part -> fillings.add(new Filling(part.blockCount(), part.totalBytes())));
        }
    }

    void begin(List<ViewImpl> views) {
        Set<Indices> blockLists = new HashSet<>();
        for (ViewImpl view : views) {
            parts.add(new Reservation(this, view, writable));
            blockCount += blockLists.add(view.footprint().blocks()) ? view.blockCount() : 0;
        }
        enlist();
        parts.forEach(Reservation::watchGate);
        expireIn(options.timeoutNanos());
    }

    /** Why a transfer with this layout tag cannot be admitted; null if it can. */
    @Nullable
    Result refusal(String layoutTag) {
        if (!writable && !options.outlivesTransfers() && admitted >= options.readerCount()) {
            return Result.failure(
                    Reason.STALE_TICKET, "the grant is used up; allow more with Options.readers or reusable");
        }
        if (layoutTag.isEmpty() || options.layoutTag().isEmpty() || layoutTag.equals(options.layoutTag())) {
            return null;
        }
        Result mismatch = Result.failure(
                Reason.LAYOUT_MISMATCH,
                Result.printable(
                        "the grant's layout is '" + options.layoutTag() + "', and the transfer's '" + layoutTag + "'"));
        transferFailed(mismatch);
        return mismatch;
    }

    /**
     * The blocks that a peer pins while it has a transfer on this grant. Parts that share a block list count once.
     */
    long blockCount() {
        return blockCount;
    }

    void admit(Admission admission, String host) {
        holder = admitted == 0 || holder.equals(host) ? host : Labels.SEVERAL_PEERS;
        admitted++;
        admissions.add(admission);
    }

    /** A transfer is over: finished if the result is a success, and otherwise abandoned. */
    void transferEnded(Admission admission, Result result, boolean copied, @Nullable String note) {
        admissions.remove(admission);
        if (result.succeeded() && note != null) {
            if (notes.size() == Limits.NOTES_PER_GRANT) {
                notes.remove();
            }
            notes.add(note);
        }
        if (isSettled()) {
            publishNotes();
        } else if (!result.succeeded()) {
            transferFailed(result);
        } else if (writable) {
            succeedIfFull();
            if (!copied) {
                transferFailed(Result.failure(Reason.PEER_CANCELLED, "the writer finished with no copy"));
            }
        } else if (!options.outlivesTransfers() && ++finished == options.readerCount()) {
            succeed();
        }
    }

    private void transferFailed(Result cause) {
        if (!options.outlivesTransfers()) {
            fail(cause);
        }
    }

    void succeedIfFull() {
        while (firstUnfilledPart < fillings.size()
                && fillings.get(firstUnfilledPart).full()) {
            firstUnfilledPart++;
        }
        if (firstUnfilledPart == fillings.size()) {
            succeed();
        }
    }

    @Override
    protected void stop(Result result) {
        grants.ended(ticket.grant(), result.reason());
        // The writers of a full grant stay admitted, for their notes.
        if (!result.succeeded()) {
            List.copyOf(admissions).forEach(admission -> admission.revoke(result));
        }
    }

    @Override
    protected void afterSettling(Result result) {
        publishNotes();
    }

    private void publishNotes() {
        if (admissions.isEmpty()) {
            allNotes.set(List.copyOf(notes));
        }
    }

    @Override
    protected boolean isSource() {
        return !writable;
    }

    @Override
    protected String kind() {
        return writable ? "write-grant" : "read-grant";
    }

    @Override
    protected String peer() {
        return holder;
    }

    @Override
    protected String waitingFor() {
        if (!parts.stream().allMatch(Reservation::gateIsOpen)) {
            return "a gate";
        }
        return admissions.isEmpty()
                ? "a peer to use its ticket"
                : admissions.iterator().next() + " to finish";
    }

    @Override
    public Ticket ticket() {
        return ticket;
    }

    @Override
    public CompletionStage<List<String>> notes() {
        return allNotes.stage();
    }

    @Override
    public String toString() {
        return writable ? "a write grant" : "a read grant";
    }
}
