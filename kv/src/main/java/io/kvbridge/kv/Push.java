package io.kvbridge.kv;

import io.kvbridge.Options;
import io.kvbridge.Part;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.kv.internal.Blocks;
import io.kvbridge.kv.internal.Copy;
import io.kvbridge.kv.internal.RankShape;
import io.kvbridge.kv.internal.Route;
import io.kvbridge.kv.internal.TokenRange;
import io.kvbridge.kv.internal.Wanted;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * The write grant of one decode rank, as both sides work it out. A write grant succeeds only when every byte of it is
 * filled, so it has one of two forms.
 *
 * <ul>
 *   <li>Where whole blocks move, its parts are the blocks that decode lacks, by group or by layer.
 *   <li>Otherwise it has a part for each copy, source after source. Before those comes one part for each group, with no
 *       planes, whose number of blocks tells the writers how many decode lacks.
 * </ul>
 *
 * @param routes into the decode rank, by prefill rank
 */
record Push(SortedMap<Integer, Route> routes, RankShape destination, boolean wholeBlocks) {
    /** The bridge's limit on the views of a grant. */
    private static final int MAX_PARTS = 4096;

    /** The views that decode grants. */
    View[] parts(Slots slots, LayerGates gates) {
        if (wholeBlocks) {
            return slots.parts(slots.lacking(gates.any()), gates);
        }
        Blocks<View> mine = slots.lacking(false);
        List<View> parts = new ArrayList<>();
        mine.slices().forEach(group -> parts.add(group.planeRange(0, 0)));
        for (List<Copy> copies : copies(new Wanted(slots.tokens(), mine.firstBlocks(), slots.chunk, false))
                .values()) {
            copies.forEach(copy -> parts.add(gates.guard(mine.find(copy.to(), copy.layer()), copy.layers())));
        }
        if (parts.size() > MAX_PARTS) {
            throw new IllegalArgumentException("these layouts differ so much that a push would take " + parts.size()
                    + " copies, and at most " + MAX_PARTS + " fit a write grant; let decode read instead");
        }
        return parts.toArray(View[]::new);
    }

    /** Plans one prefill rank's writes. */
    void plan(Exchange exchange, Slots prompt, boolean gated, Ticket ticket, Options options) {
        int rank = prompt.cache.shape.place().rank();
        Route route = Objects.requireNonNull(routes.get(rank));
        Blocks<View> mine = prompt.offered(prompt.chunk, false);
        List<Copy> copies = new ArrayList<>();
        List<Part> targets = new ArrayList<>();
        exchange.plan(route, true, () -> {
            List<Integer> end = destination.endBlocks(prompt.tokens(), TokenRange.all(prompt.tokens()));
            if (wholeBlocks) {
                Blocks<Part> theirs = Blocks.of(ticket, destination, end);
                Wanted wanted = new Wanted(prompt.tokens(), theirs.firstBlocks(), prompt.chunk, true);
                route.requireHeld(wanted, mine.firstBlocks(), prompt.tokens());
                copies.addAll(route.copies(wanted, gated || theirs.byLayer()));
                copies.forEach(copy -> targets.add(theirs.find(copy.to(), copy.layer())));
            } else {
                List<Integer> first = IntStream.range(0, end.size())
                        .mapToObj(group -> end.get(group)
                                - Checks.within(
                                        ticket.part(group).blockCount(), 0, end.get(group), "its number of blocks"))
                        .toList();
                Wanted wanted = new Wanted(prompt.tokens(), first, prompt.chunk, false);
                route.requireHeld(wanted, mine.firstBlocks(), prompt.tokens());
                SortedMap<Integer, List<Copy>> all = copies(wanted);
                int before = end.size()
                        + all.headMap(rank).values().stream()
                                .mapToInt(List::size)
                                .sum();
                copies.addAll(all.getOrDefault(rank, List.of()));
                copies.forEach(_ -> targets.add(ticket.part(before + targets.size())));
            }
        });
        // A writer that finishes with no copy fails the grant, unless the grant is empty and needs just that to end.
        if (!copies.isEmpty() || exchange.failure() != null || (rank == routes.firstKey() && isEmpty(ticket))) {
            Transfer transfer = exchange.open(ticket, options);
            exchange.plan(route, true, () -> {
                for (int index = 0; index < targets.size(); index++) {
                    exchange.write(transfer, copies.get(index), mine, targets.get(index));
                }
            });
        }
    }

    private static boolean isEmpty(Ticket ticket) {
        return IntStream.range(0, ticket.partCount())
                .allMatch(part -> ticket.part(part).totalBytes() == 0);
    }

    /** Decode cannot know whether prefill has gates, so each layer gets copies of its own wherever they are few. */
    private SortedMap<Integer, List<Copy>> copies(Wanted wanted) {
        SortedMap<Integer, List<Copy>> copies = new TreeMap<>();
        routes.forEach((rank, route) -> copies.put(rank, route.copies(wanted, false)));
        int layered = copies.values().stream()
                .flatMap(List::stream)
                .mapToInt(copy -> copy.layers().size())
                .sum();
        if (layered <= MAX_PARTS / 4) {
            routes.forEach((rank, route) -> copies.put(rank, route.copies(wanted, true)));
        }
        return copies;
    }
}
