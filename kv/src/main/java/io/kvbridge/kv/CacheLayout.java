package io.kvbridge.kv;

import io.kvbridge.kv.Placement.Buffers;
import io.kvbridge.kv.internal.Digests;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * How an engine stores a model's paged cache. It starts as one buffer for each layer, shaped
 * {@code [K or V][block][token][head][value]}. Immutable: each method that changes it returns a copy.
 *
 * <p>A layout is a shorthand for the common cases of a {@link CacheDescription}. Two sides may differ in where their
 * blocks lie: in which buffers, and with K and V apart or together. The {@link #tag} describes what lies within a
 * block. If that differs too, give {@link Handoff} both layouts, and it converts.
 *
 * <p>Some models cache more than the same keys and values in every layer: index keys, scales, or heads that differ by
 * layer. Each of their pools is a single plane, whose blocks hold every part of every layer, one after another.
 */
public final class CacheLayout {
    private static final int MAX_BLOCK_TOKENS = 1 << 20;

    private final ModelGeometry model;
    private final int blockTokens;
    private final String tag;
    final String name;
    private final List<LayerKind> kinds;
    final boolean headsOutermost;
    final boolean fused;
    final Placement placement;

    private CacheLayout(
            ModelGeometry model,
            int blockTokens,
            String name,
            boolean headsOutermost,
            boolean fused,
            Placement placement) {
        this.model = model;
        this.blockTokens = blockTokens;
        this.name = name;
        this.headsOutermost = headsOutermost;
        this.fused = fused;
        this.placement = placement;
        kinds = IntStream.range(0, model.layers().size())
                .boxed()
                .flatMap(this::kindsOf)
                .distinct()
                .toList();
        String state = model.state == null ? "" : model.state.signature();
        String parts = model.uniform()
                ? ""
                : IntStream.range(0, model.layers().size())
                        .mapToObj(layer -> signature(model, layer))
                        .collect(Collectors.joining());
        tag = "kv1 " + model.cacheType() + " " + model.layers().size() + "x"
                + (model.latent() ? "latent" : model.kvHeads()) + "x" + model.headDimension() + " " + blockTokens
                + (headsOutermost ? "HND" : "NHD") + (fused ? " fused" : "") + " #"
                + Digests.shortHex(model.layers() + " " + model.slidingWindow() + " " + state + " " + name + parts);
    }

    /** It goes into layout tags, so it must not change. */
    private static String signature(ModelGeometry model, int layer) {
        RecurrentState state = model.state(layer);
        return model.parts(layer).stream()
                .map(part -> part.name() + " " + part.kind() + " " + part.heads() + "x" + part.values() + " "
                        + part.type().name() + "/" + part.tokensPerEntry())
                .collect(Collectors.joining(",", ";", state == null ? "" : state.signature()));
    }

    /** A cache whose blocks hold this many tokens, from 1 to 1,048,576. */
    public static CacheLayout of(ModelGeometry model, int blockTokens) {
        if (blockTokens < 1 || blockTokens > MAX_BLOCK_TOKENS) {
            throw new IllegalArgumentException(
                    "a block must hold from 1 to " + MAX_BLOCK_TOKENS + " tokens, but was given " + blockTokens);
        }
        int entryTokens = IntStream.range(0, model.layers().size())
                .flatMap(layer -> model.parts(layer).stream().mapToInt(CachedPart::tokensPerEntry))
                .filter(tokens -> blockTokens % tokens != 0)
                .max()
                .orElse(1);
        if (entryTokens > 1) {
            throw new IllegalArgumentException("this model compresses " + entryTokens + " tokens into one entry, so a"
                    + " block must hold a multiple of that, and not " + blockTokens);
        }
        return new CacheLayout(model, blockTokens, "", false, false, new Placement(Buffers.PER_LAYER, false));
    }

    /** A block is {@code [head][token][value]}, and a convolution's state is {@code [channel][input]}. */
    public CacheLayout headsOutermost() {
        return new CacheLayout(model, blockTokens, name, true, fused, placement);
    }

    /** A layer is one plane, in which each head's value follows its key: {@code [token][head][K or V][value]}. */
    public CacheLayout fused() {
        return new CacheLayout(model, blockTokens, name, headsOutermost, true, placement);
    }

    /** A layer is {@code [block][K or V]}: each block's values follow its keys. */
    public CacheLayout keysAndValuesTogether() {
        return placed(placement.buffers(), true);
    }

    /** Each layer's keys have a buffer of their own, and so have its values. */
    public CacheLayout bufferPerPlane() {
        return placed(Buffers.PER_PLANE, placement.together());
    }

    /** One buffer holds layer after layer. */
    public CacheLayout oneBuffer() {
        return placed(Buffers.ONE, placement.together());
    }

    /** One buffer is {@code [block][layer][K or V]}. */
    public CacheLayout blocksOutermost() {
        return placed(Buffers.ONE_BLOCKS_OUTERMOST, true);
    }

    /** Adds what geometry cannot tell apart to the tag: the weights' revision, an adapter, FP8 scales. */
    public CacheLayout named(String name) {
        return new CacheLayout(model, blockTokens, name, headsOutermost, fused, placement);
    }

    private CacheLayout placed(Buffers buffers, boolean together) {
        if (buffers == Buffers.PER_PLANE && together) {
            throw new IllegalArgumentException("keys and values cannot lie together and have a buffer each");
        }
        return new CacheLayout(model, blockTokens, name, headsOutermost, fused, new Placement(buffers, together));
    }

    /** The model whose cache this is. */
    public ModelGeometry model() {
        return model;
    }

    /** How many tokens a block holds. */
    public int blockTokens() {
        return blockTokens;
    }

    /** Equal for two layouts if their blocks mean the same. A {@link Handoff} checks it before a byte moves. */
    public String tag() {
        return tag;
    }

    /**
     * How many blocks a prompt takes in the pool of a kind: all its tokens, the blocks that its last window touches, or
     * one state.
     */
    public int blocks(LayerKind kind, int tokens) {
        if (tokens < 0) {
            throw new IllegalArgumentException("a prompt cannot have " + tokens + " tokens");
        }
        int all = Math.ceilDiv(tokens, blockTokens);
        if (!kinds.contains(kind)) {
            return 0;
        }
        if (kind == LayerKind.SLIDING) {
            return all - Math.max(0, tokens - model.slidingWindow()) / blockTokens;
        }
        return kind == LayerKind.RECURRENT ? Math.min(all, 1) : all;
    }

    /** The pools that a layer has a share in. Some layers keep both tokens and state, or both a window and entries. */
    Stream<LayerKind> kindsOf(int layer) {
        return Stream.concat(
                        model.parts(layer).stream().map(CachedPart::kind),
                        model.state(layer) == null ? Stream.empty() : Stream.of(LayerKind.RECURRENT))
                .distinct();
    }

    /** The whole cache, as an engine with one rank holds it. */
    public Shard whole() {
        return shard(Parallelism.tensor(1), 0);
    }

    /**
     * What one rank holds.
     *
     * @throws IllegalArgumentException if the heads cannot be split evenly between the ranks
     */
    public Shard shard(Parallelism parallelism, int rank) {
        return new Shard(this, parallelism, rank);
    }

    @Override
    public String toString() {
        return tag;
    }
}
