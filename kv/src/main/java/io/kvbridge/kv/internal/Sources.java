package io.kvbridge.kv.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** The ranks of the engine that has a prompt. It decides which of them gives what to a rank that wants the prompt. */
public final class Sources {
    private final List<RankShape> ranks;
    private final Map<Field.Id, List<Holder>> holders = new LinkedHashMap<>();

    /** @param source the position among the ranks */
    private record Holder(int source, int group, Paging paging, Field field) {}

    public Sources(List<RankShape> ranks) {
        this.ranks = List.copyOf(ranks);
        for (int source = 0; source < ranks.size(); source++) {
            List<Group> groups = ranks.get(source).groups();
            for (int group = 0; group < groups.size(); group++) {
                for (Field field : groups.get(group).fields()) {
                    holders.computeIfAbsent(field.id(), _ -> new ArrayList<>())
                            .add(new Holder(source, group, groups.get(group).paging(), field));
                }
            }
        }
        Comparator<Holder> byRank = Comparator.comparingInt(
                holder -> ranks.get(holder.source()).place().rank());
        holders.values().forEach(same -> same.sort(byRank));
    }

    /** Returns the shapes if they are those of all an engine's ranks, in order. */
    public static List<RankShape> requireAllRanks(List<RankShape> ranks) {
        if (ranks.isEmpty()) {
            throw new IllegalArgumentException("an engine needs at least one rank");
        }
        for (int index = 0; index < ranks.size(); index++) {
            RankShape.Place place = ranks.get(index).place();
            if (place.rank() != index || place.ranks() != ranks.size()) {
                throw new IllegalArgumentException("name every rank of an engine, in order: number " + index
                        + " of the " + ranks.size() + " named is " + ranks.get(index));
            }
        }
        return ranks;
    }

    /**
     * Routes that fill each value of the destination exactly once, by their sources' positions.
     *
     * @throws IllegalArgumentException naming both sides, if the caches do not hold the same things
     */
    public SortedMap<Integer, Route> into(RankShape destination) {
        for (RankShape source : ranks) {
            if (!source.model().equals(destination.model())) {
                throw refusal(source, destination, "they are caches of different models");
            }
        }
        requireNothingLeftOut(destination);
        SortedMap<Integer, List<Share>> shares = new TreeMap<>();
        for (int group = 0; group < destination.groups().size(); group++) {
            for (Field field : destination.groups().get(group).fields()) {
                List<Holder> all = holdersOf(field, destination);
                for (int turn = 0; turn < all.getFirst().paging().contextSize(); turn++) {
                    int contextRank = turn;
                    if (all.getFirst()
                            .paging()
                            .neverMeets(turn, destination.groups().get(group).paging())) {
                        continue;
                    }
                    List<Holder> dealt = all.stream()
                            .filter(holder -> holder.paging().contextRank() == contextRank)
                            .toList();
                    share(destination, group, field, dealt, shares);
                }
            }
        }
        SortedMap<Integer, Route> routes = new TreeMap<>();
        shares.forEach((source, some) -> routes.put(source, new Route(ranks.get(source), destination, some)));
        return routes;
    }

    /** A layer that arrived without one of its parts, such as its index keys, would give wrong tokens. */
    private void requireNothingLeftOut(RankShape destination) {
        Set<Field.Id> wanted = new HashSet<>();
        Set<Integer> layers = new HashSet<>();
        destination.groups().stream().flatMap(group -> group.fields().stream()).forEach(field -> {
            wanted.add(field.id());
            layers.add(field.id().layer());
        });
        holders.forEach((id, same) -> {
            if (layers.contains(id.layer()) && !wanted.contains(id)) {
                throw refusal(ranks.get(same.getFirst().source()), destination, "only the first has " + id);
            }
        });
    }

    private List<Holder> holdersOf(Field field, RankShape destination) {
        List<Holder> all = holders.get(field.id());
        if (all == null) {
            throw refusal(
                    ranks.getFirst(),
                    destination,
                    "the second has " + field.id() + ", which none of the " + ranks.size() + " source ranks has");
        }
        Paging first = all.getFirst().paging();
        for (Holder holder : all) {
            RankShape source = ranks.get(holder.source());
            if (!holder.field().meaning().equals(field.meaning())) {
                throw refusal(
                        source,
                        destination,
                        field.id() + " is " + holder.field().meaning() + " in the first, and " + field.meaning()
                                + " in the second");
            }
            if (holder.paging().contextSize() != first.contextSize()
                    || (first.contextSize() > 1 && holder.paging().interleave() != first.interleave())) {
                throw refusal(source, destination, "the source ranks disagree on their context parallelism");
            }
        }
        return all;
    }

    /** Takes a field's heads from holders that all have the same tokens. */
    private void share(
            RankShape destination, int group, Field field, List<Holder> dealt, Map<Integer, List<Share>> shares) {
        RankShape.Place place = destination.place();
        int readers = Math.max(1, place.tensorSize() / field.meaning().modelHeads());
        for (int head = field.firstHead(); head < field.endHead(); ) {
            int wanted = head;
            List<Holder> copies = dealt.stream()
                    .filter(holder -> holder.field().firstHead() <= wanted
                            && wanted < holder.field().endHead())
                    .toList();
            if (copies.isEmpty()) {
                throw refusal(
                        ranks.getFirst(),
                        destination,
                        "the " + ranks.size() + " source ranks lack tokens of head " + head + " of " + field.id()
                                + "; name every source rank");
            }
            // Where both sides repeat a head, its readers spread evenly over its copies. Both ends of a Handoff work
            // this out by themselves, so the choice must stay as it was released.
            Holder holder = copies.get(place.tensorRank() % readers * copies.size() / readers);
            int end = Math.min(field.endHead(), holder.field().endHead());
            shares.computeIfAbsent(holder.source(), _ -> new ArrayList<>())
                    .add(new Share(holder.group(), holder.field(), group, field, head, end));
            head = end;
        }
    }

    static IllegalArgumentException refusal(RankShape source, RankShape destination, String cause) {
        return new IllegalArgumentException("cannot convert: " + cause + ". The first is the source, " + source
                + "; the second is the destination, " + destination);
    }
}
