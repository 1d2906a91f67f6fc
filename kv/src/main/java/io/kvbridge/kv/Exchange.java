package io.kvbridge.kv;

import io.kvbridge.ConflictException;
import io.kvbridge.Gate;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Part;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One rank's use of its peers' tickets for one request: a transfer for each peer, and the copies on them. */
final class Exchange {
    private final Slots slots;
    private final Shard shard;
    private final boolean push;
    private final List<Transfer> transfers = new ArrayList<>();
    private final List<Step> steps = new ArrayList<>();
    private final List<Copy> copies = new ArrayList<>();
    private final Map<Integer, Gate> gates = new HashMap<>();
    private @Nullable Outcome failure;

    private record Step(Span span, Transfer transfer, Part theirs, View mine) {}

    private record Copy(Span span, Operation operation) {}

    Exchange(Slots slots, boolean push) {
        this.slots = slots;
        this.push = push;
        shard = slots.shard();
    }

    /** Opens one peer's ticket, and works out the copies for its routes. */
    void add(Ticket ticket, Options options, Shard owner, List<Route> routes) {
        Transfer transfer = slots.cache.bridge.open(ticket, options);
        transfers.add(transfer);
        List<Span> parts = Span.of(owner, ticket.partCount() != owner.kinds().size());
        Optional<String> misfit = misfit(ticket, owner, parts);
        if (misfit.isPresent()) {
            fail(Reason.LAYOUT_MISMATCH, "the ticket of " + owner + " " + misfit.get());
            return;
        }
        List<Span> units = Span.of(shard, slots.gates != null);
        for (int index = 0; index < parts.size(); index++) {
            Span part = parts.get(index);
            for (Span unit : units) {
                Span span = part.within(unit.from(), unit.to());
                if (unit.kind() == part.kind() && span.planeCount(shard) > 0) {
                    addSteps(transfer, span.planes(owner, part.from(), transfer.part(index)), span, owner, routes);
                }
            }
        }
    }

    /** A ticket comes from a peer, so one of the wrong shape is an outcome and not an exception. */
    private Optional<String> misfit(Ticket ticket, Shard owner, List<Span> parts) {
        if (ticket.partCount() != parts.size()) {
            return Optional.of("has " + ticket.partCount() + " parts, which fits neither its kinds nor its layers");
        }
        for (int index = 0; index < parts.size(); index++) {
            Part part = ticket.part(index);
            LayerKind kind = parts.get(index).kind();
            int planes = parts.get(index).planeCount(owner);
            long blockBytes = owner.blockBytes(kind);
            if (part.planeCount() != planes
                    || IntStream.range(0, planes).anyMatch(plane -> part.blockBytes(plane) != blockBytes)) {
                return Optional.of("should have " + planes + " planes with blocks of " + blockBytes + " bytes in part "
                        + index + ", but has another shape");
            }
            int all = shard.layout().blocks(kind, slots.tokens());
            if (part.blockCount() > all || (kind != LayerKind.FULL && part.blockCount() != all)) {
                return Optional.of("has " + part.blockCount() + " blocks of " + kind + " layers, but " + slots.tokens()
                        + " tokens take " + all);
            }
            if (shard.kinds().contains(kind)) {
                int mine = slots.moving(kind).blockCount();
                int offered = push ? mine : part.blockCount();
                int lacking = push ? part.blockCount() : mine;
                if (offered < lacking) {
                    return Optional.of("leaves a gap: decode lacks the last " + lacking
                            + " blocks, and prefill skips all but the last " + offered);
                }
            }
        }
        return Optional.empty();
    }

    private void addSteps(Transfer transfer, Part part, Span span, Shard owner, List<Route> routes) {
        View view = span.planes(shard, shard.firstLayer, slots.moving(span.kind()));
        int blocks = push ? part.blockCount() : view.blockCount();
        Part theirs = part.blockRange(part.blockCount() - blocks, part.blockCount());
        View mine = view.blockRange(view.blockCount() - blocks, view.blockCount());
        for (Route route : routes) {
            if (route.kind() == span.kind()) {
                steps.add(new Step(span, transfer, route.heads(owner, theirs), gated(route.heads(shard, mine), span)));
            }
        }
    }

    private View gated(View view, Span span) {
        var gateOfLayer = slots.gates;
        return gateOfLayer == null ? view : view.after(gates.computeIfAbsent(span.from(), gateOfLayer::apply));
    }

    /** Starts every copy, early layers first, unless a ticket did not fit: then no byte moves from any peer. */
    void start() {
        if (failure != null) {
            return;
        }
        steps.sort(Comparator.comparingInt(step -> step.span().from()));
        try {
            for (Step step : steps) {
                Operation copy = push
                        ? step.transfer().copy(step.mine(), step.theirs())
                        : step.transfer().copy(step.theirs(), step.mine());
                copies.add(new Copy(step.span(), copy));
            }
            transfers.forEach(Transfer::finish);
        } catch (ConflictException e) {
            // Earlier copies are under way, and only an outcome can tell the caller when they have stopped.
            fail(Reason.CONFLICT, String.valueOf(e.getMessage()));
        }
        steps.clear();
    }

    private void fail(Reason reason, String detail) {
        failure = new AllOf.Result(reason, detail, "none", 0);
    }

    void abandon() {
        transfers.forEach(Transfer::cancel);
    }

    /** Everything that the request waits for on this rank. */
    List<Operation> members() {
        return withRestores(transfers.stream());
    }

    /** Everything that one layer waits for on this rank. */
    List<Operation> members(int layer) {
        if (layer < shard.firstLayer || layer >= shard.endLayer) {
            throw new IllegalArgumentException(
                    shard + " has layers " + shard.firstLayer + " to " + (shard.endLayer - 1) + ", and not " + layer);
        }
        LayerKind kind = shard.layout().model().layers().get(layer);
        return withRestores(copies.stream()
                .filter(copy -> copy.span().kind() == kind
                        && copy.span().from() <= layer
                        && layer < copy.span().to())
                .map(Copy::operation));
    }

    List<Operation> copies() {
        return copies.stream().map(Copy::operation).toList();
    }

    /** The verdict, if it could not start. Whoever joins its {@link #members()} then cancels them. */
    @Nullable
    Outcome failure() {
        return failure;
    }

    private List<Operation> withRestores(Stream<? extends Operation> operations) {
        return Stream.concat(operations, slots.restores().stream()).toList();
    }
}
