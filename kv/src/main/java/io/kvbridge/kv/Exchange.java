package io.kvbridge.kv;

import io.kvbridge.ConflictException;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Part;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.kv.internal.Blocks;
import io.kvbridge.kv.internal.Copy;
import io.kvbridge.kv.internal.Route;
import io.kvbridge.kv.internal.TokenRange;
import io.kvbridge.kv.internal.Wanted;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The copies of one rank for one request or chunk, with a transfer for each peer. All are planned before the first
 * starts, so that no byte moves if any peer's ticket does not fit.
 */
final class Exchange {
    private final Slots slots;
    private final LayerGates gates;
    private final List<Transfer> transfers = new ArrayList<>();
    private final List<Planned> planned = new ArrayList<>();
    private final List<Started> started = new ArrayList<>();
    private @Nullable Outcome failure;

    private record Planned(Copy copy, Supplier<Operation> start) {}

    private record Started(Set<Integer> layers, Operation operation) {}

    Exchange(Slots slots, LayerGates gates) {
        this.slots = slots;
        this.gates = gates;
    }

    /** Copies between two caches of one bridge. */
    static Arrival restore(Slots stored, Slots slots, Options options) {
        if (!stored.cache.bridge.equals(slots.cache.bridge)) {
            throw new IllegalArgumentException("the stored slots must lie in a cache of the same bridge");
        }
        stored.requireWholeTable();
        Route route = slots.cache.routeFrom(stored.cache.shape);
        requireTokens(route, stored.tokens(), slots.tokens());
        LayerGates storedGates = stored.takeGates();
        Exchange exchange = new Exchange(slots, slots.takeGates());
        Wanted wanted = new Wanted(slots.tokens(), slots.firstLacking(), slots.chunk, false);
        Blocks<View> from = stored.offered(TokenRange.all(stored.tokens()), false);
        Blocks<View> to = slots.lacking(false);
        route.requireHeld(wanted, from.firstBlocks(), stored.tokens());
        for (Copy copy : route.copies(wanted, storedGates.any() || exchange.gates.any())) {
            View source = storedGates.guard(from.find(copy.from(), copy.layer()), copy.layers());
            View target = exchange.gates.guard(to.find(copy.to(), copy.layer()), copy.layers());
            exchange.planned.add(new Planned(copy, () -> slots.cache.bridge.copy(options, source, target)));
        }
        exchange.start();
        return new LayeredArrival(exchange, slots.holds.restores);
    }

    /** A destination may take fewer tokens than its source has, unless recurrent state has absorbed the rest. */
    static void requireTokens(Route route, int has, int wants) {
        if (wants > has || (wants < has && route.destination().hasState())) {
            throw new IllegalArgumentException("the destination wants " + wants + " tokens, but the source has "
                    + (wants > has ? "only " + has : "recurrent state for exactly " + has));
        }
    }

    Transfer open(Ticket ticket, Options options) {
        Transfer transfer = slots.cache.bridge.open(ticket, options);
        transfers.add(transfer);
        return transfer;
    }

    /** Runs the planning for one peer. Its ticket is not the caller's work, so a misfit is an outcome. */
    void plan(Route route, boolean writes, Runnable planning) {
        try {
            planning.run();
        } catch (IllegalArgumentException misfit) {
            failure = AllOf.Result.failure(
                    Reason.LAYOUT_MISMATCH,
                    "the ticket of " + (writes ? "decode" : "prefill") + " rank "
                            + (writes ? route.destination() : route.source())
                                    .place()
                                    .rank() + " does not fit: "
                            + misfit.getMessage());
        }
    }

    /** Plans to read what is wanted from a source whose prompt has so many tokens. */
    void read(Ticket ticket, Options options, Route route, Wanted wanted, int sourceTokens) {
        Transfer transfer = open(ticket, options);
        plan(route, false, () -> {
            requireTokens(route, sourceTokens, wanted.tokens());
            Blocks<Part> theirs =
                    Blocks.of(ticket, route.source(), route.source().endBlocks(sourceTokens, wanted.chunk()));
            route.requireHeld(wanted, theirs.firstBlocks(), sourceTokens);
            Blocks<View> mine = slots.lacking(false);
            for (Copy copy : route.copies(wanted, theirs.byLayer() || gates.any())) {
                Part from = theirs.find(copy.from(), copy.layer());
                View to = gates.guard(mine.find(copy.to(), copy.layer()), copy.layers());
                planned.add(new Planned(copy, () -> transfer.copy(from, to)));
            }
        });
    }

    /** Plans one copy into a peer's write grant. */
    void write(Transfer transfer, Copy copy, Blocks<View> mine, Part to) {
        View from = gates.guard(mine.find(copy.from(), copy.layer()), copy.layers());
        if (from.totalBytes() != to.totalBytes()) {
            throw new IllegalArgumentException("it has " + to + " where " + from + " should go");
        }
        planned.add(new Planned(copy, () -> transfer.copy(from, to)));
    }

    /** Starts every copy, early layers first. */
    void start() {
        try {
            if (failure == null) {
                planned.sort(Comparator.comparingInt(step -> step.copy().layer()));
                planned.forEach(step -> started.add(
                        new Started(step.copy().layers(), step.start().get())));
                transfers.forEach(Transfer::finish);
            }
        } catch (ConflictException e) {
            // Earlier copies are under way, and only an outcome can tell the caller when they have stopped.
            failure = AllOf.Result.failure(Reason.CONFLICT, String.valueOf(e.getMessage()));
        } catch (RuntimeException | Error e) {
            cancel();
            throw e;
        } finally {
            planned.clear();
        }
    }

    void cancel() {
        members().forEach(Operation::cancel);
    }

    /** The operations that settle once every copy has. */
    List<Operation> members() {
        return transfers.isEmpty() ? copies() : List.copyOf(transfers);
    }

    List<Operation> copies() {
        return started.stream().map(Started::operation).toList();
    }

    /** The copies that fill one layer. */
    Stream<Operation> copies(int layer) {
        requireLayer(slots, layer);
        return started.stream().filter(copy -> copy.layers().contains(layer)).map(Started::operation);
    }

    static void requireLayer(Slots slots, int layer) {
        if (!slots.cache.hasLayer(layer)) {
            throw new IllegalArgumentException("this rank caches layers " + Arrays.toString(slots.cache.shape.layers())
                    + ", and has no layer " + layer);
        }
    }

    /** The verdict, if it could not start. Whoever joins its {@link #members()} then cancels them. */
    @Nullable
    Outcome failure() {
        return failure;
    }
}
