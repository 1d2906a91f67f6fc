package io.kvbridge.internal.engine;

import io.kvbridge.Grant;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.fencing.Filling;
import io.kvbridge.fencing.Indices;
import io.kvbridge.internal.observe.Labels;
import io.kvbridge.internal.value.GrantId;
import io.kvbridge.internal.value.GrantTicket;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Terms;
import java.util.ArrayDeque;
import java.util.ArrayList;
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

    private final Terms terms;
    private final GrantTicket ticket;
    private final Set<Admission> admissions = new LinkedHashSet<>();
    private final ArrayDeque<String> notes = new ArrayDeque<>(0);
    private final Signal<List<String>> allNotes;
    private String holder = Labels.NO_PEER;
    private int admitted;
    private int finished;

    private GrantOp(Engine engine, Terms terms, GrantTicket ticket) {
        super(engine);
        this.terms = terms;
        this.ticket = ticket;
        writable = ticket.writable();
        allNotes = new Signal<>(engine.monitor);
    }

    static GrantOp start(Engine engine, Terms terms, boolean writable, List<ViewImpl> views) {
        if (engine.address == null) {
            throw new IllegalStateException("a bridge must listen in order to grant; see Settings.listen");
        }
        GrantId id = new GrantId(
                engine.platform.random().nextLong(), engine.platform.random().nextLong());
        GrantOp grant =
                new GrantOp(engine, terms, GrantTicket.of(engine.address, engine.incarnation, id, writable, views));
        for (ViewImpl view : views) {
            grant.parts.add(grant.reserve(view, writable));
            if (writable) {
                grant.fillings.add(new Filling(view.blockCount(), view.totalBytes()));
            }
        }
        grant.parts.forEach(Reservation::watchGate);
        grant.expireIn(terms.timeoutNanos());
        engine.grants.put(id, grant);
        return grant;
    }

    /** Why a transfer with this layout tag cannot be admitted; null if it can. */
    @Nullable
    Result refusal(String layoutTag) {
        if (!writable && !terms.outlivesTransfers() && admitted >= terms.readerCount()) {
            return Result.failure(
                    Reason.STALE_TICKET, "the grant is used up; allow more with Options.readers or reusable");
        }
        if (layoutTag.isEmpty() || terms.layoutTag().isEmpty() || layoutTag.equals(terms.layoutTag())) {
            return null;
        }
        Result mismatch = Result.failure(
                Reason.LAYOUT_MISMATCH,
                Result.printable(
                        "the grant's layout is '" + terms.layoutTag() + "', and the transfer's '" + layoutTag + "'"));
        transferFailed(mismatch);
        return mismatch;
    }

    /** The blocks that a peer pins while it has a transfer on this grant. */
    long blockCount() {
        return parts.stream()
                .map(part -> part.view.footprint().blocks())
                .distinct()
                .mapToLong(Indices::size)
                .sum();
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
        } else if (!terms.outlivesTransfers() && ++finished == terms.readerCount()) {
            succeed();
        }
    }

    private void transferFailed(Result cause) {
        if (!terms.outlivesTransfers()) {
            fail(cause);
        }
    }

    void succeedIfFull() {
        if (fillings.stream().allMatch(Filling::full)) {
            succeed();
        }
    }

    @Override
    void stop(Result result) {
        engine.grants.remove(ticket.grant());
        // The writers of a full grant stay admitted, for their notes.
        if (!result.succeeded()) {
            List.copyOf(admissions).forEach(admission -> admission.revoke(result));
        }
    }

    @Override
    void afterSettling(Result result) {
        publishNotes();
    }

    private void publishNotes() {
        if (admissions.isEmpty()) {
            allNotes.set(List.copyOf(notes));
        }
    }

    @Override
    boolean isSource() {
        return !writable;
    }

    @Override
    String kind() {
        return writable ? "write-grant" : "read-grant";
    }

    @Override
    String peer() {
        return holder;
    }

    @Override
    String waitingFor() {
        if (!parts.stream().allMatch(Reservation::isOpen)) {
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
