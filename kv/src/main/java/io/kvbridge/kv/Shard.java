package io.kvbridge.kv;

import io.kvbridge.Gpu;
import io.kvbridge.Plane;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The part of a cache that one rank holds: a range of layers, and some heads of each. It has a pool for each of its
 * {@link #kinds}. A pool's planes go layer by layer, K before V; a latent or a recurrent state is one plane. Immutable.
 */
public final class Shard {
    private final CacheLayout layout;
    private final Parallelism parallelism;
    private final int rank;
    private final Map<LayerKind, List<Integer>> layers = new LinkedHashMap<>();
    private final Map<LayerKind, List<Section>> sections = new HashMap<>();
    private final List<LayerKind> kinds;
    final int firstLayer;
    final int endLayer;

    /** Receives the runs of a block, on the thread that calls {@link #forEachRun}. */
    @FunctionalInterface
    public interface RunConsumer {
        /**
         * The {@code length} bytes at {@code offset} in this rank's block lie at {@code wholeOffset} in the whole one.
         */
        void accept(long offset, long length, long wholeOffset);
    }

    Shard(CacheLayout layout, Parallelism parallelism, int rank) {
        this.layout = layout;
        this.parallelism = parallelism;
        this.rank = parallelism.checked(rank);
        List<LayerKind> all = layout.model().layers();
        firstLayer = parallelism.firstLayer(rank);
        endLayer = parallelism.endLayer(rank, all.size());
        for (int layer = firstLayer; layer < endLayer; layer++) {
            layers.computeIfAbsent(all.get(layer), _ -> new ArrayList<>()).add(layer);
        }
        layers.remove(LayerKind.STATELESS);
        if (layers.isEmpty()) {
            throw new IllegalArgumentException(
                    "layers " + firstLayer + " to " + (endLayer - 1) + " cache nothing, so they need no shard");
        }
        layers.replaceAll((_, ofKind) -> List.copyOf(ofKind));
        kinds = List.copyOf(layers.keySet());
        for (LayerKind kind : kinds) {
            sections.put(kind, Section.of(layout, kind, parallelism.tensorSize(), rank % parallelism.tensorSize()));
        }
    }

    /** The layout of the whole cache. */
    public CacheLayout layout() {
        return layout;
    }

    /** How the whole cache is spread over ranks. */
    public Parallelism parallelism() {
        return parallelism;
    }

    /** Which rank holds this part. */
    public int rank() {
        return rank;
    }

    /** The kinds of layer that cache something on this rank, in the order in which they first occur. */
    public List<LayerKind> kinds() {
        return kinds;
    }

    /** The model's numbers of this rank's layers of a kind, in order. */
    public List<Integer> layers(LayerKind kind) {
        return layers.getOrDefault(kind, List.of());
    }

    /** 2 for keys and values; 1 for a latent or a recurrent state. */
    public int planesPerLayer(LayerKind kind) {
        return kind == LayerKind.RECURRENT ? 1 : layout.model().attention.planesPerLayer();
    }

    /** How many planes the pool of a kind has. */
    public int planeCount(LayerKind kind) {
        return layers(kind).size() * planesPerLayer(kind);
    }

    /** The length of one block of one plane. */
    public long blockBytes(LayerKind kind) {
        return sections(kind).stream().mapToLong(Section::bytes).sum();
    }

    /** What a prompt takes on this rank, in whole blocks of every kind. */
    public long bytes(int tokens) {
        return kinds.stream()
                .mapToLong(kind ->
                        Math.multiplyExact(blockBytes(kind), (long) planeCount(kind) * layout.blocks(kind, tokens)))
                .reduce(0, Math::addExact);
    }

    /**
     * Goes through one block of one plane, and tells where each run lies in a block of the
     * {@linkplain CacheLayout#whole whole} cache: for instance to cut this rank's heads out of a stored block.
     */
    public void forEachRun(LayerKind kind, RunConsumer consumer) {
        List<Section> mine = sections(kind);
        List<Section> whole = mine.isEmpty() ? mine : Section.of(layout, kind, 1, 0);
        for (int index = 0; index < mine.size(); index++) {
            Section section = mine.get(index);
            for (int row = 0; row < section.rows(); row++) {
                consumer.accept(
                        section.start(row, section.firstHead()),
                        section.heads() * section.headBytes(),
                        whole.get(index).start(row, section.firstHead()));
            }
        }
    }

    /**
     * The planes of an engine's host buffers, for {@link io.kvbridge.Bridge#adopt}. The buffers stay the engine's.
     *
     * @param blocks how many blocks the buffers have room for
     * @param buffers this kind's, in the order of their layers, and K before V where each has its own
     * @throws IllegalArgumentException unless the buffers' number and sizes are exactly what the layout says
     */
    public List<Plane> planes(LayerKind kind, int blocks, List<MemorySegment> buffers) {
        List<Placement.Position> positions = locate(kind, blocks, buffers.size());
        long blockBytes = blockBytes(kind);
        // A longer buffer means that the engine has another shape in mind, and V would be looked for in the wrong
        // place.
        long expected = blockBytes * blocks * planeCount(kind) / buffers.size();
        for (int index = 0; index < buffers.size(); index++) {
            if (buffers.get(index).byteSize() != expected) {
                throw new IllegalArgumentException("buffer " + index + " has "
                        + buffers.get(index).byteSize() + " bytes, but " + blocks + " blocks of " + this + " take "
                        + expected);
            }
        }
        return positions.stream()
                .map(at -> Plane.of(buffers.get(at.buffer()).asSlice(at.offset()), blockBytes, at.stride()))
                .toList();
    }

    /** The planes of an engine's GPU buffers, which begin at these device pointers, for {@link io.kvbridge.Bridge#adopt}. */
    public List<Plane> planes(LayerKind kind, int blocks, Gpu gpu, long... buffers) {
        return locate(kind, blocks, buffers.length).stream()
                .map(at -> Plane.on(gpu, buffers[at.buffer()] + at.offset(), blockBytes(kind), at.stride()))
                .toList();
    }

    private List<Placement.Position> locate(LayerKind kind, int blocks, int buffers) {
        int layerCount = layers(kind).size();
        if (layerCount == 0 || blocks < 1) {
            throw new IllegalArgumentException("a pool needs layers and blocks, but " + this + " has " + layerCount
                    + " " + kind + " layers to cache, in " + blocks + " blocks");
        }
        int expected = layout.placement.bufferCount(layerCount, planesPerLayer(kind));
        if (buffers != expected) {
            throw new IllegalArgumentException("the layout keeps this rank's " + layerCount + " " + kind + " layers in "
                    + expected + " buffers, but got " + buffers);
        }
        return IntStream.range(0, planeCount(kind))
                .mapToObj(plane ->
                        layout.placement.locate(plane, layerCount, planesPerLayer(kind), blocks, blockBytes(kind)))
                .toList();
    }

    List<Section> sections(LayerKind kind) {
        return sections.getOrDefault(kind, List.of());
    }

    /** How many of this rank's planes of a kind belong to layers below this one. */
    int planesBefore(LayerKind kind, int layer) {
        int found = Collections.binarySearch(layers(kind), layer);
        return (found >= 0 ? found : -found - 1) * planesPerLayer(kind);
    }

    /** The layers of every kind, in order. */
    List<Integer> cachedLayers() {
        return layers.values().stream().flatMap(List::stream).sorted().toList();
    }

    @Override
    public String toString() {
        return "rank " + rank + " of " + parallelism + " (" + layout + ")";
    }
}
