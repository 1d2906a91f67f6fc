package io.kvbridge.kv;

import io.kvbridge.kv.Placement.Buffers;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/**
 * How an engine stores a model's paged cache. It starts as one buffer for each layer, shaped
 * {@code [K or V][block][token][head][value]}. Immutable: each method that changes it returns a copy.
 *
 * <p>Where blocks lie (which buffers, K and V apart or together) is each side's own business. What lies within a block
 * must match, and is what the {@link #tag} describes.
 */
public final class CacheLayout {
    private static final int MAX_BLOCK_TOKENS = 1 << 20;

    private final ModelGeometry model;
    private final int blockTokens;
    private final String name;
    private final String tag;
    final boolean headsOutermost;
    final Placement placement;

    private CacheLayout(
            ModelGeometry model, int blockTokens, String name, boolean headsOutermost, Placement placement) {
        this.model = model;
        this.blockTokens = blockTokens;
        this.name = name;
        this.headsOutermost = headsOutermost;
        this.placement = placement;
        String state = model.state == null ? "" : model.state.signature();
        tag = "kv1 " + model.cacheType() + " " + model.layers().size() + "x"
                + (model.latent() ? "latent" : model.kvHeads()) + "x" + model.headDimension() + " " + blockTokens
                + (headsOutermost ? "HND" : "NHD") + " #"
                + digest(model.layers() + " " + model.slidingWindow() + " " + state + " " + name);
    }

    /** A cache whose blocks hold this many tokens, from 1 to 1,048,576. */
    public static CacheLayout of(ModelGeometry model, int blockTokens) {
        if (blockTokens < 1 || blockTokens > MAX_BLOCK_TOKENS) {
            throw new IllegalArgumentException(
                    "a block must hold from 1 to " + MAX_BLOCK_TOKENS + " tokens, but was given " + blockTokens);
        }
        model.requireUniform();
        return new CacheLayout(model, blockTokens, "", false, new Placement(Buffers.PER_LAYER, false));
    }

    /** A block is {@code [head][token][value]}, and a convolution's state is {@code [channel][input]}. */
    public CacheLayout headsOutermost() {
        return new CacheLayout(model, blockTokens, name, true, placement);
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
        return new CacheLayout(model, blockTokens, name, headsOutermost, placement);
    }

    private CacheLayout placed(Buffers buffers, boolean together) {
        if (buffers == Buffers.PER_PLANE && together) {
            throw new IllegalArgumentException("keys and values cannot lie together and have a buffer each");
        }
        return new CacheLayout(model, blockTokens, name, headsOutermost, new Placement(buffers, together));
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
        if (!model.layers().contains(kind) || kind == LayerKind.STATELESS) {
            return 0;
        }
        if (kind == LayerKind.SLIDING) {
            return all - Math.max(0, tokens - model.slidingWindow()) / blockTokens;
        }
        return kind == LayerKind.RECURRENT ? Math.min(all, 1) : all;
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

    static String digest(String text) {
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8));
            return HexFormat.of().formatHex(hash, 0, 8);
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every JDK has SHA-256", e);
        }
    }

    @Override
    public String toString() {
        return tag;
    }
}
