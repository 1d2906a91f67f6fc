package io.kvbridge.kv;

import io.kvbridge.Gate;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.View;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The blocks that one request holds on one rank, in every pool of its {@link KvCache}. Close them when the request is
 * over. {@link #skipping} and {@link #layerwise} share these holds, so one close serves for all.
 */
public final class Slots implements AutoCloseable {
    private final int tokens;
    private final Holds holds;
    private final int sharedBlocks;
    private final int skippedBlocks;
    final KvCache cache;
    final @Nullable IntFunction<Gate> gates;

    /** @param shared the resident prefix, which comes before the request's own blocks of full attention */
    record Holds(
            Map<LayerKind, Lease> own,
            @Nullable Lease shared,
            @Nullable Lease checkpoint,
            List<Lease> all,
            List<Operation> restores) {}

    Slots(KvCache cache, int tokens, Holds holds, int skippedBlocks, @Nullable IntFunction<Gate> gates) {
        this.cache = cache;
        this.tokens = tokens;
        this.holds = holds;
        this.skippedBlocks = skippedBlocks;
        this.gates = gates;
        sharedBlocks = holds.shared() == null ? 0 : holds.shared().view().blockCount();
    }

    /** The part of the cache that the blocks hold. */
    public Shard shard() {
        return cache.shard();
    }

    /** The length of the whole prompt, a cached prefix included. */
    public int tokens() {
        return tokens;
    }

    /** The lease on the request's own blocks of a kind, which leaves out a resident prefix. The slots close it. */
    public Lease lease(LayerKind kind) {
        Lease lease = holds.own().get(kind);
        if (lease == null) {
            throw new IllegalArgumentException(shard() + " has no blocks for " + kind + " layers");
        }
        return lease;
    }

    /** The block table of a kind: the pool's ids in token order, a resident prefix included. */
    public int[] blocks(LayerKind kind) {
        Lease shared = holds.shared();
        return kind == LayerKind.FULL && shared != null
                ? IntStream.concat(
                                IntStream.of(shared.blocks()),
                                IntStream.of(lease(kind).blocks()))
                        .toArray()
                : lease(kind).blocks();
    }

    /** The slot that a {@link CachedPrefix}'s state is restored to. It is never the slot of the live state. */
    public Optional<Lease> checkpoint() {
        return Optional.ofNullable(holds.checkpoint());
    }

    /** How many of the first tokens a handoff leaves out of the full-attention layers. */
    public int skippedTokens() {
        return skippedBlocks * shard().layout().blockTokens();
    }

    /**
     * The same slots, of which a handoff leaves out the whole blocks within the first {@code prefixTokens}. Prefill
     * passes the least that any decode rank has promised. Windows and recurrent state always move whole.
     */
    public Slots skipping(int prefixTokens) {
        if (prefixTokens < 0 || prefixTokens > tokens) {
            throw new IllegalArgumentException("cannot skip " + prefixTokens + " of a prompt's " + tokens + " tokens");
        }
        int blocks = prefixTokens / shard().layout().blockTokens();
        return new Slots(cache, tokens, holds, Math.max(skippedBlocks, blocks), gates);
    }

    /**
     * The same slots, for a layer-wise handoff: each layer moves as soon as its gate has opened. The function is given
     * the model's number of each layer that caches something on this rank, when the handoff starts.
     */
    public Slots layerwise(IntFunction<Gate> gateOfLayer) {
        return new Slots(cache, tokens, holds, skippedBlocks, gateOfLayer);
    }

    /**
     * Completes once the slots are closed and all their operations have settled. Only then may the engine reuse the
     * blocks.
     */
    public CompletionStage<@Nullable Void> released() {
        CompletableFuture<?>[] each = holds.all().stream()
                .map(lease -> lease.released().toCompletableFuture())
                .toArray(CompletableFuture<?>[]::new);
        return CompletableFuture.allOf(each).minimalCompletionStage().<@Nullable Void>thenApply(_ -> null);
    }

    /** Closes every lease, and returns at once. A handoff in flight goes on, and keeps its blocks held. */
    @Override
    public void close() {
        holds.all().forEach(Lease::close);
    }

    /** The blocks of a kind that a handoff moves. They are always the last ones. */
    View moving(LayerKind kind) {
        View own = lease(kind).view();
        return kind == LayerKind.FULL ? own.blockRange(skippedBlocks - sharedBlocks, own.blockCount()) : own;
    }

    boolean hasCachedPrefix() {
        return sharedBlocks > 0 || !restores().isEmpty();
    }

    List<Operation> restores() {
        return holds.restores();
    }
}
