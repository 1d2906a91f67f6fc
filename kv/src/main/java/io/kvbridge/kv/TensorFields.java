package io.kvbridge.kv;

import io.kvbridge.kv.internal.Axis;
import io.kvbridge.kv.internal.Field;
import io.kvbridge.kv.internal.Group;
import io.kvbridge.kv.internal.Piece;
import io.kvbridge.kv.internal.RankShape.Place;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Checks one tensor, and cuts it into slabs: byte ranges that repeat with every block and hold one layer's values. */
final class TensorFields {
    private static final Set<String> KNOWN_AXES = Set.of(Axis.BLOCK, Axis.LAYER, Axis.KV, Axis.HEAD, Axis.TOKEN);
    private static final int MAX_SLABS = 1 << 16;

    final CacheTensor tensor;
    final int group;
    final Axis block;
    final List<Slab> slabs = new ArrayList<>();

    private final Field.Meaning meaning;
    private final int firstHead;
    /** The axes that vary within a slab, but for {@code kv}. */
    private final List<Axis> inner = new ArrayList<>();

    private final List<Axis> outer = new ArrayList<>();
    private final List<Axis> innerKv = new ArrayList<>();

    /** @param positions along the axes that do not vary within the slab */
    record Slab(TensorFields owner, long address, long bytes, List<Piece.Fixed> positions) {
        int index(String axis) {
            return positions.stream()
                    .filter(fixed -> fixed.axis().name().equals(axis))
                    .mapToInt(fixed -> fixed.position() * fixed.axis().step())
                    .sum();
        }
    }

    /** Where a slab lies among its group's planes. */
    record Location(int plane, long offset) {}

    TensorFields(CacheTensor tensor, int group, CacheGroup kind, Place place) {
        this.tensor = tensor;
        this.group = group;
        block = blockAxis();
        checkAxes(kind);
        int modelHeads = modelHeads(place);
        firstHead = firstHead(place, modelHeads);
        SortedMap<String, Integer> sizes = new TreeMap<>();
        for (Axis axis : tensor.axes) {
            if (axis.size() == 1 || axis.name().equals(Axis.BLOCK)) {
                continue;
            }
            if (!KNOWN_AXES.contains(axis.name())) {
                sizes.put(axis.name(), tensor.size(axis.name()));
            }
            if (axis.name().equals(Axis.LAYER) || axis.stride() >= block.stride()) {
                outer.add(axis);
            } else {
                (axis.name().equals(Axis.KV) ? innerKv : inner).add(axis);
            }
        }
        int tokensPerEntry = kind.window == Group.STATE ? 0 : tensor.tokensPerEntry;
        meaning = new Field.Meaning(tensor.type, tensor.valueBytes, modelHeads, tokensPerEntry, sizes);
        require(
                outer.stream().mapToDouble(Axis::size).reduce(1, (a, b) -> a * b) <= MAX_SLABS,
                "has over " + MAX_SLABS + " pieces outside its block axis; are the strides in bytes?");
        long bytes = reach(Stream.concat(inner.stream(), innerKv.stream()));
        require(
                bytes <= block.stride(),
                "has blocks of " + bytes + " bytes that begin " + block.stride() + " apart; are the strides in bytes?");
        cut(tensor.address, bytes, List.of());
    }

    private Axis blockAxis() {
        List<Axis> blocks = tensor.axes.stream()
                .filter(axis -> axis.name().equals(Axis.BLOCK))
                .toList();
        require(blocks.size() == 1, "needs exactly one axis named 'block'");
        return blocks.getFirst();
    }

    private void checkAxes(CacheGroup kind) {
        require(tensor.valueBytes > 0, "needs a type");
        require(tensor.layers.size() == tensor.size(Axis.LAYER), "needs " + tensor.size(Axis.LAYER) + " layer numbers");
        if (tensor.has(Axis.KV)) {
            require(tensor.size(Axis.KV) == 2, "needs a 'kv' axis of size 2");
        } else {
            require(!tensor.part.isEmpty(), "has no 'kv' axis, so it needs the name of the part that it holds");
        }
        if (kind.window == Group.STATE) {
            require(!tensor.has(Axis.TOKEN), "is recurrent state, which has no 'token' axis; use another name");
        } else {
            int entries = kind.paging.inEntriesOf(tensor.tokensPerEntry).blockTokens();
            require(
                    tensor.size(Axis.TOKEN) == entries,
                    "needs a 'token' axis of size " + entries + " to fit its group");
        }
        if (tensor.allocation != null) {
            long room = tensor.allocation.byteSize() - (tensor.address - tensor.allocation.address());
            long reach = reach(tensor.axes.stream());
            require(
                    reach <= room,
                    "covers " + reach + " bytes, but its allocation has only " + room + " from there on");
        }
    }

    private int modelHeads(Place place) {
        if (tensor.modelHeads > 0) {
            return tensor.modelHeads;
        }
        require(
                place.tensorSize() == 1 || !tensor.has(Axis.HEAD),
                "has a 'head' axis on one of several ranks, so it needs splitByHead or heads");
        return tensor.size(Axis.HEAD);
    }

    private int firstHead(Place place, int modelHeads) {
        int heads = tensor.size(Axis.HEAD);
        int ranks = place.tensorSize();
        if (tensor.firstHead != CacheTensor.EVENLY) {
            require(tensor.firstHead + heads <= modelHeads, "has heads beyond the model's " + modelHeads);
            return tensor.firstHead;
        }
        require(
                (modelHeads % ranks == 0 || ranks % modelHeads == 0) && heads == Math.max(1, modelHeads / ranks),
                "has " + heads + " heads, which is no even share of " + modelHeads + " between " + ranks + " ranks");
        return place.tensorRank() * modelHeads / ranks;
    }

    private long reach(Stream<Axis> axes) {
        return tensor.valueBytes
                + axes.mapToLong(axis -> (axis.size() - 1) * axis.stride()).sum();
    }

    private void cut(long address, long bytes, List<Piece.Fixed> positions) {
        if (positions.size() == outer.size()) {
            slabs.add(new Slab(this, address, bytes, positions));
            return;
        }
        Axis axis = outer.get(positions.size());
        for (int position = 0; position < axis.size(); position++) {
            // A stride outside the block depends on the pool's size, which a peer has no need to know.
            Piece.Fixed fixed = new Piece.Fixed(new Axis(axis.name(), axis.size(), axis.step(), 0), position);
            cut(
                    address + position * axis.stride(),
                    bytes,
                    Stream.concat(positions.stream(), Stream.of(fixed)).toList());
        }
    }

    /** One field for each layer and part. */
    List<Field> fields(Function<Slab, Location> locations) {
        SortedMap<List<Integer>, List<Piece>> pieces = new TreeMap<>(
                Comparator.<List<Integer>>comparingInt(List::getFirst).thenComparingInt(List::getLast));
        for (Slab slab : slabs) {
            Location at = locations.apply(slab);
            List<Piece.Fixed> fixed = slab.positions().stream()
                    .filter(level ->
                            !Set.of(Axis.LAYER, Axis.KV).contains(level.axis().name()))
                    .toList();
            for (int half = 0; half <= innerKv.size(); half++) {
                long offset = at.offset() + (half == 0 ? 0 : innerKv.getFirst().stride());
                pieces.computeIfAbsent(
                                List.of(slab.index(Axis.LAYER), slab.index(Axis.KV) + half), _ -> new ArrayList<>())
                        .add(new Piece(at.plane(), offset, List.copyOf(inner), fixed));
            }
        }
        return pieces.entrySet().stream()
                .map(entry -> new Field(
                        new Field.Id(
                                tensor.layers.get(entry.getKey().getFirst()),
                                partName(entry.getKey().getLast())),
                        meaning,
                        firstHead,
                        tensor.size(Axis.HEAD),
                        List.copyOf(entry.getValue())))
                .toList();
    }

    private String partName(int half) {
        return tensor.has(Axis.KV)
                ? (tensor.part.isEmpty() ? "" : tensor.part + ".") + (half == 0 ? "k" : "v")
                : tensor.part;
    }

    private void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalArgumentException(tensor + " " + otherwise);
        }
    }
}
