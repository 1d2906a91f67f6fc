package io.kvbridge.kv;

import io.kvbridge.Slice;
import java.util.List;

/** The layers of one kind from {@code from} up to, but without, {@code to}: what one part or one copy covers. */
record Span(LayerKind kind, int from, int to) {
    /** A rank's cache as a span for each kind, or for each layer. This is the order of a grant's parts. */
    static List<Span> of(Shard shard, boolean layerwise) {
        List<LayerKind> kinds = shard.layout().model().layers();
        return layerwise
                ? shard.cachedLayers().stream()
                        .map(layer -> new Span(kinds.get(layer), layer, layer + 1))
                        .toList()
                : shard.kinds().stream()
                        .map(kind -> new Span(kind, shard.firstLayer, shard.endLayer))
                        .toList();
    }

    /** The layers that are also in this range, which may be none. */
    Span within(int otherFrom, int otherTo) {
        return new Span(kind, Math.max(from, otherFrom), Math.min(to, otherTo));
    }

    int planeCount(Shard shard) {
        return Math.max(0, shard.planesBefore(kind, to) - shard.planesBefore(kind, from));
    }

    /** Takes these layers out of a slice that has the shard's planes of this kind from {@code firstLayer} on. */
    <S extends Slice<S>> S planes(Shard shard, int firstLayer, S slice) {
        int first = shard.planesBefore(kind, from) - shard.planesBefore(kind, firstLayer);
        return slice.planeRange(first, first + planeCount(shard));
    }
}
