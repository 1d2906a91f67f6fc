package io.kvbridge.kv;

import io.kvbridge.Gpu;
import io.kvbridge.Plane;
import io.kvbridge.kv.internal.Group;
import io.kvbridge.kv.internal.Paging;
import io.kvbridge.kv.internal.RankShape;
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
    private final Map<LayerKind, BlockPlan> plans = new HashMap<>();
    private final List<LayerKind> kinds;
    private final RankShape shape;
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

    /** Receives the values of a block, on the thread that calls {@link #forEachValue}. */
    @FunctionalInterface
    public interface ValueConsumer {
        /**
         * The {@code length} bytes at {@code offset} in a plane's block belong to one token of one part of a layer.
         *
         * @param token counted from the start of the block's entry in the table; for recurrent state, the input
         * @param position where the bytes lie in that token's {@code [head][value]}, over all the model's heads
         */
        void accept(int plane, long offset, long length, int layer, String part, int token, long position);
    }

    Shard(CacheLayout layout, Parallelism parallelism, int rank) {
        this.layout = layout;
        this.parallelism = parallelism;
        this.rank = parallelism.checked(rank);
        List<LayerKind> all = layout.model().layers();
        firstLayer = parallelism.firstLayer(rank);
        endLayer = parallelism.endLayer(rank, all.size());
        for (int layer = firstLayer; layer < endLayer; layer++) {
            for (LayerKind kind : layout.kindsOf(layer).toList()) {
                layers.computeIfAbsent(kind, _ -> new ArrayList<>()).add(layer);
            }
        }
        if (layers.isEmpty()) {
            throw new IllegalArgumentException(
                    "layers " + firstLayer + " to " + (endLayer - 1) + " cache nothing, so they need no shard");
        }
        layers.replaceAll((_, ofKind) -> List.copyOf(ofKind));
        kinds = List.copyOf(layers.keySet());
        for (LayerKind kind : kinds) {
            int size = parallelism.tensorSize();
            plans.put(kind, new BlockPlan(layout, kind, layers(kind), size, rank % size));
        }
        sections(LayerKind.FULL).forEach(this::requireRepeatedHeads);
        shape = new RankShape(
                layout.name,
                parallelism.place(rank),
                kinds.stream().map(this::group).toList());
    }

    private void requireRepeatedHeads(Section section) {
        int heads = section.content().modelHeads();
        if (Math.max(1, parallelism.tensorSize() / heads) % parallelism.contextSize() != 0) {
            throw new IllegalArgumentException("context parallelism shares a head's tokens out between ranks that would"
                    + " all hold that head, so " + heads + " KV heads need a multiple of "
                    + heads * parallelism.contextSize() + " tensor-parallel ranks, and not "
                    + parallelism.tensorSize());
        }
    }

    private Group group(LayerKind kind) {
        int window = kind == LayerKind.RECURRENT
                ? Group.STATE
                : kind == LayerKind.FULL
                        ? Group.ALL_TOKENS
                        : Math.min(layout.model().slidingWindow(), Checks.MAX_TOKENS);
        return new Group(
                window,
                paging(kind),
                Collections.nCopies(planeCount(kind), blockBytes(kind)),
                sections(kind).stream().map(Section::field).toList());
    }

    private Paging paging(LayerKind kind) {
        Parallelism dealing = kind == LayerKind.FULL ? parallelism : Parallelism.tensor(1);
        return kind == LayerKind.RECURRENT ? Paging.STATE : dealing.paging(rank, layout.blockTokens());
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

    /** 2 for keys and values that lie apart, and otherwise 1. Where layers differ, they all share that one plane. */
    public int planesPerLayer(LayerKind kind) {
        return BlockPlan.keysAndValuesApart(layout, kind) ? 2 : 1;
    }

    /** How many planes the pool of a kind has. */
    public int planeCount(LayerKind kind) {
        BlockPlan plan = plans.get(kind);
        return plan == null ? 0 : plan.planes;
    }

    /** The length of one block of one plane. */
    public long blockBytes(LayerKind kind) {
        BlockPlan plan = plans.get(kind);
        return plan == null ? 0 : plan.blockBytes;
    }

    /** As {@link CacheLayout#blocks}, on this rank: context parallelism leaves it fewer. */
    public int blocks(LayerKind kind, int tokens) {
        return Math.ceilDiv(layout.blocks(kind, tokens), kind == LayerKind.FULL ? parallelism.contextSize() : 1);
    }

    /** What a prompt takes on this rank, in whole blocks of every kind. */
    public long bytes(int tokens) {
        return kinds.stream()
                .mapToLong(kind -> Math.multiplyExact(blockBytes(kind), (long) planeCount(kind) * blocks(kind, tokens)))
                .reduce(0, Math::addExact);
    }

    /**
     * Goes through one block of one plane, and tells where each run lies in a block of the
     * {@linkplain CacheLayout#whole whole} cache: for instance to cut this rank's heads out of a stored block.
     */
    public void forEachRun(LayerKind kind, RunConsumer consumer) {
        List<Section> mine = sections(kind);
        List<Section> whole = mine.isEmpty() ? mine : new BlockPlan(layout, kind, layers(kind), 1, 0).sections;
        for (int index = 0; index < mine.size() && mine.get(index).plane() == 0; index++) {
            Section section = mine.get(index);
            Section other = whole.get(index);
            section.forEachRun((row, head, value, bytes) ->
                    consumer.accept(section.offsetOf(row, head, value), bytes, other.offsetOf(row, head, value)));
        }
    }

    /** Goes through one block of every plane, and tells what each run of bytes holds, whatever the layout. */
    public void forEachValue(LayerKind kind, ValueConsumer consumer) {
        Paging paging = paging(kind);
        for (Section section : sections(kind)) {
            Section.Content content = section.content();
            section.forEachRun((row, head, value, bytes) -> consumer.accept(
                    section.plane(),
                    section.offsetOf(row, head, value),
                    bytes,
                    content.layer(),
                    content.part(),
                    kind == LayerKind.RECURRENT ? row : paging.tokenAt(row * content.tokensPerEntry()),
                    head * content.headBytes() + (long) value * content.type().bytes()));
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
        int layerCount = planeCount(kind) / planesPerLayer(kind);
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

    private List<Section> sections(LayerKind kind) {
        BlockPlan plan = plans.get(kind);
        return plan == null ? List.of() : plan.sections;
    }

    RankShape shape() {
        return shape;
    }

    @Override
    public String toString() {
        return "rank " + rank + " of " + parallelism + " (" + layout + ")";
    }
}
