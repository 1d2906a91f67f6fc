package io.kvbridge.kv.internal;

import io.kvbridge.kv.internal.Conversion.Pairing;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Pairs of planes that one {@link Conversion} serves, so that a single copy covers them all. */
final class Strand {
    final Ends ends;
    final Conversion conversion;
    final List<Integer> fromPlanes = new ArrayList<>();
    final List<Integer> toPlanes = new ArrayList<>();
    final Set<Integer> layers = new TreeSet<>();

    /** @param layer the only layer in the strand, or {@link RankShape#ALL_LAYERS} */
    record Ends(int fromGroup, int toGroup, int layer, int tokensPerEntry) {}

    private record PlanePair(Ends ends, int from, int to) {}

    /** All that decides a {@link Pairing}. Most layers repeat the first one's. */
    private record PiecePair(Piece from, Piece to, Field.Meaning meaning, int fromHead, int toHead, int heads) {}

    private Strand(Ends ends, Conversion conversion) {
        this.ends = ends;
        this.conversion = conversion;
    }

    /** Sorts the shares into strands, lowest layers first. With {@code byLayer} no strand has two layers. */
    static List<Strand> of(RankShape source, RankShape destination, List<Share> shares, boolean byLayer) {
        Map<PiecePair, Pairing> pairings = new HashMap<>();
        Map<PlanePair, List<Pairing>> between = new LinkedHashMap<>();
        Map<PlanePair, Set<Integer>> layers = new HashMap<>();
        for (Share share : shares) {
            int layer = share.to().id().layer();
            int tokensPerEntry = Math.max(1, share.to().meaning().tokensPerEntry());
            Ends ends = new Ends(
                    share.fromGroup(), share.toGroup(), byLayer ? layer : RankShape.ALL_LAYERS, tokensPerEntry);
            for (Piece from : share.from().pieces()) {
                for (Piece to : share.to().pieces()) {
                    Pairing pairing = pairings.computeIfAbsent(piecePair(share, from, to), Strand::pairing);
                    if (!pairing.boxes().isEmpty()) {
                        PlanePair planes = new PlanePair(ends, from.plane(), to.plane());
                        between.computeIfAbsent(planes, _ -> new ArrayList<>()).add(pairing);
                        layers.computeIfAbsent(planes, _ -> new TreeSet<>()).add(layer);
                    }
                }
            }
        }
        Map<Conversion.Spec, Conversion> conversions = new HashMap<>();
        Map<List<?>, Strand> strands = new LinkedHashMap<>();
        between.forEach((planes, pieces) -> {
            Ends ends = planes.ends();
            Conversion.Spec spec = new Conversion.Spec(
                    source.groups().get(ends.fromGroup()).paging().inEntriesOf(ends.tokensPerEntry()),
                    destination.groups().get(ends.toGroup()).paging().inEntriesOf(ends.tokensPerEntry()),
                    pieces);
            Conversion conversion = conversions.computeIfAbsent(spec, Conversion::new);
            Strand strand = strands.computeIfAbsent(List.of(ends, conversion), _ -> new Strand(ends, conversion));
            strand.fromPlanes.add(planes.from());
            strand.toPlanes.add(planes.to());
            strand.layers.addAll(layers.getOrDefault(planes, Set.of()));
        });
        return List.copyOf(strands.values());
    }

    private static PiecePair piecePair(Share share, Piece from, Piece to) {
        return new PiecePair(
                from.inAnyPlane(),
                to.inAnyPlane(),
                share.to().meaning(),
                share.firstHead() - share.from().firstHead(),
                share.firstHead() - share.to().firstHead(),
                share.endHead() - share.firstHead());
    }

    private static Pairing pairing(PiecePair pair) {
        Piece from = pair.from();
        Piece to = pair.to();
        List<Box> boxes = Stretch.repeat(
                List.of(new Box(from.offset(), to.offset(), pair.meaning().valueBytes(), List.of())),
                Stretch.cover(
                        pair.heads(),
                        head -> from.offsetOf(Axis.HEAD, pair.fromHead() + head),
                        head -> to.offsetOf(Axis.HEAD, pair.toHead() + head)));
        for (Map.Entry<String, Integer> axis : pair.meaning().sizes().entrySet()) {
            String name = axis.getKey();
            boxes = Stretch.repeat(
                    boxes,
                    Stretch.cover(
                            axis.getValue(), index -> from.offsetOf(name, index), index -> to.offsetOf(name, index)));
        }
        return new Pairing(from, to, Box.merged(boxes));
    }
}
