package io.kvbridge.kv.internal;

import io.kvbridge.Part;
import io.kvbridge.Slice;
import io.kvbridge.Ticket;
import io.kvbridge.kv.internal.RankShape.GrantPart;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * A prompt's blocks on one rank, in which the ends of {@link Copy copies} are looked up.
 *
 * @param <S> views for this rank's blocks, and parts for a peer's
 */
public final class Blocks<S extends Slice<S>> {
    private final List<GrantPart> parts;
    private final boolean byLayer;
    private final List<S> slices;
    private final List<Integer> firstBlocks;
    private final Map<List<Integer>, Integer> indexOfPart = new HashMap<>();

    /**
     * @param slices one for each of the shape's {@link RankShape#parts}
     * @param firstBlocks for each group, the position in its block table at which its slices begin
     */
    public Blocks(RankShape shape, boolean byLayer, List<S> slices, List<Integer> firstBlocks) {
        this.byLayer = byLayer;
        this.slices = slices;
        this.firstBlocks = firstBlocks;
        parts = shape.parts(byLayer);
        parts.forEach(part -> indexOfPart.put(List.of(part.group(), part.layer()), indexOfPart.size()));
    }

    /**
     * The blocks of a peer's grant.
     *
     * @param endBlocks for each group, the position in its block table at which the grant ends
     * @throws IllegalArgumentException if the ticket's planes are not those of the peer's shape
     */
    public static Blocks<Part> of(Ticket ticket, RankShape owner, List<Integer> endBlocks) {
        boolean byLayer = ticket.partCount() != owner.groups().size();
        List<GrantPart> expected = owner.parts(byLayer);
        if (ticket.partCount() != expected.size()) {
            throw new IllegalArgumentException(
                    "the ticket has " + ticket.partCount() + " parts, which fits neither its groups nor its layers");
        }
        List<Part> parts =
                IntStream.range(0, expected.size()).mapToObj(ticket::part).toList();
        Integer[] firstBlocks = new Integer[endBlocks.size()];
        for (int index = 0; index < parts.size(); index++) {
            Part part = parts.get(index);
            int group = expected.get(index).group();
            int first = endBlocks.get(group) - part.blockCount();
            if (first < 0 || (firstBlocks[group] != null && firstBlocks[group] != first)) {
                throw new IllegalArgumentException("part " + index + " of the ticket has " + part.blockCount()
                        + " blocks, and this prompt takes " + endBlocks.get(group)
                        + "; both sides must give the same number of tokens");
            }
            firstBlocks[group] = first;
            List<Long> groupBytes = owner.groups().get(group).planeBytes();
            List<Integer> planes = expected.get(index).planes();
            if (part.planeCount() != planes.size()
                    || IntStream.range(0, planes.size())
                            .anyMatch(plane -> part.blockBytes(plane) != groupBytes.get(planes.get(plane)))) {
                throw new IllegalArgumentException("part " + index + " of the ticket should have " + planes.size()
                        + " planes with blocks of " + groupBytes.get(planes.getFirst()) + " bytes, but is " + part);
            }
        }
        return new Blocks<>(owner, byLayer, parts, List.of(firstBlocks));
    }

    public boolean byLayer() {
        return byLayer;
    }

    /** One slice for each of the shape's {@link RankShape#parts}. */
    public List<S> slices() {
        return slices;
    }

    /** For each group, the position in its block table at which the slices begin. */
    public List<Integer> firstBlocks() {
        return firstBlocks;
    }

    /** The bytes that one end of a copy of this layer names. */
    public S find(Copy.End end, int layer) {
        int index =
                Objects.requireNonNull(indexOfPart.get(List.of(end.group(), byLayer ? layer : RankShape.ALL_LAYERS)));
        return end.in(slices.get(index), parts.get(index).planes(), firstBlocks.get(end.group()));
    }
}
