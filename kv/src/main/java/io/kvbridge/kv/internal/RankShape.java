package io.kvbridge.kv.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** One rank's cache without its addresses: all that a peer needs in order to find a value in a grant. Immutable. */
public final class RankShape {
    /** Stands for every layer of a group at once. */
    public static final int ALL_LAYERS = -1;

    private final String model;
    private final Place place;
    private final List<Group> groups;
    private final List<GrantPart> groupParts;
    private final List<GrantPart> layerParts;
    private final String digest;

    /** Which of an engine's ranks this is. */
    public record Place(int tensorRank, int tensorSize, int stage, int stages) {
        public int rank() {
            return stage * tensorSize + tensorRank;
        }

        public int ranks() {
            return stages * tensorSize;
        }
    }

    /**
     * One view of a grant.
     *
     * @param planes positions among the group's planes, rising
     */
    public record GrantPart(int group, int layer, List<Integer> planes) {}

    public RankShape(String model, Place place, List<Group> groups) {
        this.model = model;
        this.place = place;
        this.groups = List.copyOf(groups);
        List<GrantPart> byGroup = new ArrayList<>();
        List<GrantPart> byLayer = new ArrayList<>();
        for (Group group : groups) {
            int index = byGroup.size();
            List<Integer> all =
                    IntStream.range(0, group.planeBytes().size()).boxed().toList();
            byGroup.add(new GrantPart(index, ALL_LAYERS, all));
            Map<Integer, SortedSet<Integer>> planes = new TreeMap<>();
            for (Field field : group.fields()) {
                SortedSet<Integer> ofLayer = planes.computeIfAbsent(field.id().layer(), _ -> new TreeSet<>());
                field.pieces().forEach(piece -> ofLayer.add(piece.plane()));
            }
            planes.forEach((layer, used) -> byLayer.add(new GrantPart(index, layer, List.copyOf(used))));
        }
        // A ticket's holder tells the two forms apart by their length, so at equal lengths they must be the same.
        if (byLayer.size() != byGroup.size()) {
            byLayer.sort(Comparator.comparingInt(GrantPart::layer));
        }
        groupParts = List.copyOf(byGroup);
        layerParts = List.copyOf(byLayer);
        digest = Digests.shortHex(ShapeCodec.encode(this));
    }

    /** Equal for two shapes only if every value lies in the same place. */
    public String digest() {
        return digest;
    }

    public String model() {
        return model;
    }

    public Place place() {
        return place;
    }

    public List<Group> groups() {
        return groups;
    }

    /** The views of this rank's grants, in order: one for each group, or one for each layer of each group. */
    public List<GrantPart> parts(boolean byLayer) {
        return byLayer ? layerParts : groupParts;
    }

    /** The layers that cache something on this rank, rising. */
    public int[] layers() {
        return layerParts.stream()
                .mapToInt(GrantPart::layer)
                .distinct()
                .sorted()
                .toArray();
    }

    /** For each group, the position in its block table at which a chunk of a prompt ends. */
    public List<Integer> endBlocks(int tokens, TokenRange chunk) {
        return groups.stream()
                .map(group -> group.blocks(group.isFull() ? chunk.to() : tokens))
                .toList();
    }

    public boolean hasState() {
        return groups.stream().anyMatch(Group::isState);
    }

    @Override
    public String toString() {
        return "rank " + place.rank() + " of " + place.ranks() + " ('" + model + "': " + groups + ")";
    }
}
