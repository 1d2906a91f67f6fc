package io.kvbridge.kv.internal;

import io.kvbridge.kv.internal.Conversion.Segment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/**
 * All that one rank takes from another. It turns tokens into copies, each of which covers many planes and many blocks:
 * their number follows how the layouts differ, and not the prompt's length.
 */
public final class Route {
    private final RankShape source;
    private final RankShape destination;
    private final List<Share> shares;
    /** One share for each pair of groups between which anything moves. */
    private final List<Share> groupPairs;

    private final Map<Boolean, List<Strand>> strands = new ConcurrentHashMap<>();

    /** The table entries, on each side, in which one kind of segment occurs. */
    private record Occurrences(Segment segment, List<Integer> from, List<Integer> to) {}

    private record Walk(int fromSpan, int toSpan, int firstEntry, int endEntry) {}

    Route(RankShape source, RankShape destination, List<Share> shares) {
        this.source = source;
        this.destination = destination;
        this.shares = shares.stream()
                .sorted(Comparator.comparingInt(share -> share.to().id().layer()))
                .toList();
        Map<List<Integer>, Share> pairs = new LinkedHashMap<>();
        shares.forEach(share -> pairs.putIfAbsent(List.of(share.fromGroup(), share.toGroup()), share));
        groupPairs = List.copyOf(pairs.values());
    }

    public RankShape source() {
        return source;
    }

    public RankShape destination() {
        return destination;
    }

    /** Works out the conversion of whole blocks ahead of the first prompt, and throws if there is none. */
    public void prepare() {
        int tokens = destination.groups().stream()
                .mapToInt(group -> group.paging().span())
                .max()
                .orElseThrow();
        List<Integer> nothingCached = Collections.nCopies(destination.groups().size(), 0);
        copies(new Wanted(tokens, nothingCached, TokenRange.all(tokens), false), false);
    }

    /**
     * The copies that move the wanted tokens, lowest layers first.
     *
     * @param byLayer whether each copy must stay within one layer
     * @throws IllegalArgumentException naming both sides, if there would be too many
     */
    public List<Copy> copies(Wanted wanted, boolean byLayer) {
        return copies(
                groups -> wanted.between(source.groups().get(groups.fromGroup()), destination, groups.toGroup()),
                byLayer);
    }

    /** The two groups that a copy lies between. */
    public record Groups(int fromGroup, int toGroup) {}

    /** The copies that move exactly these tokens between each pair of groups. */
    public List<Copy> copies(Function<Groups, TokenRange> wanted) {
        return copies(wanted, false);
    }

    private List<Copy> copies(Function<Groups, TokenRange> wanted, boolean byLayer) {
        try {
            return copiesOf(
                    wanted, strands.computeIfAbsent(byLayer, _ -> Strand.of(source, destination, shares, byLayer)));
        } catch (IllegalArgumentException tooMany) {
            throw Sources.refusal(source, destination, String.valueOf(tooMany.getMessage()));
        }
    }

    private List<Copy> copiesOf(Function<Groups, TokenRange> wanted, List<Strand> strands) {
        Map<Walk, List<Occurrences>> walks = new HashMap<>();
        List<Copy> copies = new ArrayList<>();
        for (Strand strand : strands) {
            Strand.Ends ends = strand.ends;
            TokenRange tokens = wanted.apply(new Groups(ends.fromGroup(), ends.toGroup()));
            Walk walk = new Walk(
                    strand.conversion.spec().from().span(),
                    strand.conversion.spec().to().span(),
                    tokens.firstEntry(ends.tokensPerEntry()),
                    tokens.endEntry(ends.tokensPerEntry()));
            for (Occurrences where : walks.computeIfAbsent(walk, Route::cutAtBlockEnds)) {
                for (Box box : strand.conversion.boxes(where.segment())) {
                    copies.add(Copy.of(strand, where.from(), where.to(), box));
                }
                if (copies.size() > Conversion.MAX_COPIES) {
                    throw new IllegalArgumentException("the layouts differ so much that the prompt would take over "
                            + Conversion.MAX_COPIES + " copies; use block sizes of which one divides the other");
                }
            }
        }
        return copies;
    }

    /** Cuts the tokens wherever a block ends on either side, and gathers the segments that are alike. */
    private static List<Occurrences> cutAtBlockEnds(Walk walk) {
        Map<Segment, Occurrences> alike = new LinkedHashMap<>();
        for (int entry = walk.firstEntry(); entry < walk.endEntry(); ) {
            int fromStart = entry % walk.fromSpan();
            int toStart = entry % walk.toSpan();
            int length =
                    Math.min(walk.endEntry() - entry, Math.min(walk.fromSpan() - fromStart, walk.toSpan() - toStart));
            Occurrences where = alike.computeIfAbsent(
                    new Segment(fromStart, toStart, length),
                    segment -> new Occurrences(segment, new ArrayList<>(), new ArrayList<>()));
            where.from().add(entry / walk.fromSpan());
            where.to().add(entry / walk.toSpan());
            entry += length;
        }
        return List.copyOf(alike.values());
    }

    /** The first token that the destination wants from a group of the source that keeps all tokens. */
    public int firstWanted(Wanted wanted) {
        return groupPairs.stream()
                .filter(share -> source.groups().get(share.fromGroup()).isFull())
                .mapToInt(share -> wanted.firstToken(destination, share.toGroup()))
                .min()
                .orElse(wanted.tokens());
    }

    /**
     * Refuses a handoff that wants tokens from before those that the source offers.
     *
     * @param firstBlocks for each of the source's groups, the first entry of its block table that it offers
     * @param tokens the length of the source's prompt, which says where its windows begin
     */
    public void requireHeld(Wanted wanted, List<Integer> firstBlocks, int tokens) {
        for (Share share : groupPairs) {
            Group group = source.groups().get(share.fromGroup());
            TokenRange range = wanted.between(group, destination, share.toGroup());
            long first =
                    (long) firstBlocks.get(share.fromGroup()) * group.paging().span();
            first = wanted.wholeBlocks() ? first : Math.max(first, group.firstKept(tokens));
            int needed = Math.max(range.from(), wanted.firstToken(destination, share.toGroup()));
            if (needed < Math.min(first, range.to())) {
                throw Sources.refusal(
                        source,
                        destination,
                        "the second needs " + share.to().id() + " from token " + needed
                                + " on, but the first offers it only from token " + first + ". Both must give the"
                                + " same number of tokens, and the first must not skip or drop more than the second");
            }
        }
    }
}
