package io.kvbridge.kv.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;

/**
 * Where each value lies in one stored entry, whichever engine wrote it. This order is part of the store's
 * format.
 *
 * <p>An entry is one plane. Layers follow each other in rising order. Within a layer, the parts that have as
 * many heads and as many tokens to a position lie together, as {@code [head][token][part][other axes]}. Parts
 * are ordered by name, and so are the other axes, except that {@code value} is innermost.
 */
public final class EntryShape {
    /** Added to every offset, so that none is negative in an entry that lacks its first tokens. */
    private static final long BIAS = 1L << 40;

    private final int window;
    private final Map<Field.Id, Field> fields = new LinkedHashMap<>();
    private final RankShape shape;
    private long bytes;

    /**
     * The shape of some of a model's fields.
     *
     * @param window that of the groups in which engines keep these fields
     * @param fields in the order of layers, and then of parts
     * @param absentTokens how many of its first tokens the entry leaves out
     */
    public EntryShape(int window, SortedMap<Field.Id, Field.Meaning> fields, int entryTokens, int absentTokens) {
        this.window = window;
        Paging paging = window == Group.STATE ? Paging.STATE : new Paging(entryTokens, 0, 1, entryTokens);
        Map<List<Integer>, Map<Field.Id, Field.Meaning>> bundles = new LinkedHashMap<>();
        fields.forEach((id, meaning) -> bundles.computeIfAbsent(
                        List.of(id.layer(), meaning.modelHeads(), meaning.tokensPerEntry()), _ -> new LinkedHashMap<>())
                .put(id, meaning));
        bundles.values().forEach(bundle -> append(bundle, paging, absentTokens));
        Group group = new Group(window, paging, List.of(bytes), List.copyOf(this.fields.values()));
        shape = new RankShape("a stored entry", new RankShape.Place(0, 1, 0, 1), List.of(group));
    }

    private void append(Map<Field.Id, Field.Meaning> bundle, Paging paging, int absentTokens) {
        Field.Meaning first = bundle.values().iterator().next();
        int tokensPerPosition = Math.max(1, first.tokensPerEntry());
        int positions = paging.inEntriesOf(tokensPerPosition).blockTokens();
        int absent = absentTokens / tokensPerPosition;
        long tokenStride =
                bundle.values().stream().mapToLong(EntryShape::headBytes).sum();
        long headStride = (positions - absent) * tokenStride;
        long offset = BIAS + bytes - absent * tokenStride;
        for (Map.Entry<Field.Id, Field.Meaning> part : bundle.entrySet()) {
            List<Axis> axes = innerAxes(part.getValue());
            axes.add(new Axis(Axis.TOKEN, positions, 1, tokenStride));
            axes.add(new Axis(Axis.HEAD, first.modelHeads(), 1, headStride));
            Piece piece = new Piece(0, offset, axes, List.of());
            fields.put(part.getKey(), new Field(part.getKey(), part.getValue(), 0, first.modelHeads(), List.of(piece)));
            offset += headBytes(part.getValue());
        }
        bytes += first.modelHeads() * headStride;
    }

    private static long headBytes(Field.Meaning meaning) {
        return meaning.sizes().values().stream()
                .mapToLong(size -> size)
                .reduce(meaning.valueBytes(), Math::multiplyExact);
    }

    private static List<Axis> innerAxes(Field.Meaning meaning) {
        List<Map.Entry<String, Integer>> sizes = new ArrayList<>(meaning.sizes().entrySet());
        sizes.sort(Comparator.comparing(size -> size.getKey().equals("value")));
        List<Axis> axes = new ArrayList<>();
        long stride = meaning.valueBytes();
        for (Map.Entry<String, Integer> size : sizes.reversed()) {
            axes.add(new Axis(size.getKey(), size.getValue(), 1, stride));
            stride *= size.getValue();
        }
        return axes;
    }

    public long bytes() {
        return bytes;
    }

    /** Where the entry's end of a copy begins within the entry. */
    public static long offsetOf(Copy.End end) {
        return end.offset() - BIAS;
    }

    /** The route of what a rank reads from such entries, or of its share in filling them. */
    public Route route(RankShape rank, boolean saving) {
        List<Share> shares = new ArrayList<>();
        for (int index = 0; index < rank.groups().size(); index++) {
            Group group = rank.groups().get(index);
            for (Field field : group.window() == window ? group.fields() : List.<Field>of()) {
                Field whole = Objects.requireNonNull(fields.get(field.id()));
                if (!saving) {
                    shares.add(new Share(0, whole, index, field, field.firstHead(), field.endHead()));
                } else if (isFirstHolder(rank.place(), group, field)) {
                    shares.add(new Share(index, field, 0, whole, field.firstHead(), field.endHead()));
                }
            }
        }
        return saving ? new Route(rank, shape, shares) : new Route(shape, rank, shares);
    }

    /**
     * Neighbouring ranks may hold the same heads. Only the first writes them, or the first few if they share out the
     * tokens.
     */
    private static boolean isFirstHolder(RankShape.Place place, Group group, Field field) {
        int holders =
                Math.max(1, place.tensorSize() * field.heads() / field.meaning().modelHeads());
        return place.tensorRank() % holders < group.paging().contextSize();
    }
}
