package io.kvbridge.kv;

import io.kvbridge.Gate;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.View;
import io.kvbridge.kv.internal.Blocks;
import io.kvbridge.kv.internal.Group;
import io.kvbridge.kv.internal.RankShape.GrantPart;
import io.kvbridge.kv.internal.TokenRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The blocks that one request holds on one rank, in every group of its {@link KvCache}. Close them when the request is
 * over. {@link #skipping}, {@link #chunk} and {@link #layerwise} share the same holds, so one close serves for all.
 *
 * <p>The methods that take a {@link LayerKind} are for caches that were made from a {@link Shard}.
 */
public final class Slots implements AutoCloseable {
    final KvCache cache;
    final Holds holds;
    final TokenRange chunk;
    private final int tokens;
    private final int skipped;
    private final @Nullable IntFunction<Gate> gateOfLayer;

    Slots(KvCache cache, int tokens, Holds holds, int skipped) {
        this(cache, tokens, holds, skipped, TokenRange.all(tokens), null);
    }

    private Slots(
            KvCache cache,
            int tokens,
            Holds holds,
            int skipped,
            TokenRange chunk,
            @Nullable IntFunction<Gate> gateOfLayer) {
        this.cache = cache;
        this.tokens = tokens;
        this.holds = holds;
        this.skipped = skipped;
        this.chunk = chunk;
        this.gateOfLayer = gateOfLayer;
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
        return lease(cache.groupOf(kind));
    }

    /** The lease on the request's own blocks of a group, for instance to declare a write. The slots close it. */
    public Lease lease(int group) {
        return holds.own.get(Checks.within(group, 0, holds.own.size() - 1, "the group"));
    }

    /** The block table of a kind: the pool's ids in token order, a resident prefix included. */
    public int[] blocks(LayerKind kind) {
        Lease shared = holds.shared;
        return kind == LayerKind.FULL && shared != null
                ? IntStream.concat(
                                IntStream.of(shared.blocks()),
                                IntStream.of(lease(kind).blocks()))
                        .toArray()
                : lease(kind).blocks();
    }

    /** The slot that a {@link CachedPrefix}'s state is restored to. It is never the slot of the live state. */
    public Optional<Lease> checkpoint() {
        return Optional.ofNullable(holds.checkpoint);
    }

    /** How many of the first tokens a handoff leaves out of the full-attention layers. */
    public int skippedTokens() {
        return cache.shape.groups().stream()
                .filter(Group::isFull)
                .mapToInt(group -> group.blockOf(skipped) * group.paging().span())
                .min()
                .orElse(skipped);
    }

    /**
     * The same slots, of which a handoff leaves out the whole blocks within the first {@code prefixTokens}. Prefill
     * passes the least that any decode rank has promised. Recurrent state always moves. So does a window, except into
     * a cache that was made from a {@link CacheDescription}, whose cached blocks are never written.
     */
    public Slots skipping(int prefixTokens) {
        if (prefixTokens < 0 || prefixTokens > tokens) {
            throw new IllegalArgumentException("cannot skip " + prefixTokens + " of a prompt's " + tokens + " tokens");
        }
        return new Slots(cache, tokens, holds, Math.max(skipped, prefixTokens), chunk, gateOfLayer);
    }

    /**
     * The same slots, of which a {@link Handoff} moves only the tokens from {@code from} up to, but without, {@code to}.
     * Both sides name the same chunk. It need not fit blocks, and several may be in flight. Windows and recurrent state
     * move with the chunk that ends the prompt.
     */
    public Slots chunk(int from, int to) {
        if (from < 0 || from >= to || to > tokens) {
            throw new IllegalArgumentException(
                    "tokens " + from + " to " + to + " are no chunk of a prompt of " + tokens + " tokens");
        }
        return new Slots(cache, tokens, holds, skipped, new TokenRange(from, to, to == tokens), gateOfLayer);
    }

    /**
     * The same slots, for a layer-wise handoff: each layer moves as soon as its gate has opened. When the handoff
     * starts, the function is given the model's number of each layer that caches something on this rank.
     *
     * <p>The blocks stay held until every one of those gates has opened or failed, even after a cancel, because the
     * engine may still be computing into them. An engine that gives up must fail the gates that it will not open.
     */
    public Slots layerwise(IntFunction<Gate> gateOfLayer) {
        return new Slots(cache, tokens, holds, skipped, chunk, gateOfLayer);
    }

    /**
     * The restore that a {@link CachedPrefix} started, for a request that needs no peer. Once it has succeeded, the
     * first {@link #skippedTokens} are in place. With nothing to restore it has succeeded already.
     */
    public Operation restored() {
        return new AllOf(holds.restores);
    }

    /**
     * Starts to fill these slots from another cache of the same bridge, such as host memory behind a GPU. It converts as
     * a {@link Handoff} does, and leaves out what these slots are {@link #skipping}.
     *
     * @param stored the same tokens; without windows or recurrent state it may have more
     * @throws IllegalArgumentException naming both caches, if one cannot be converted to the other
     */
    public Arrival restoreFrom(Slots stored, Options options) {
        return Exchange.restore(stored, this, options);
    }

    /**
     * Completes once the slots are closed, all their operations have settled, and no gate of theirs is pending. Only
     * then may the engine reuse the blocks.
     */
    public CompletionStage<@Nullable Void> released() {
        return holds.released();
    }

    /** Gives up the engine's hold, and returns at once. A handoff in flight goes on, and keeps its blocks held. */
    @Override
    public void close() {
        holds.close();
    }

    /** A source must be able to offer every block. */
    void requireWholeTable() {
        if (holds.shared != null || !holds.restores.isEmpty()) {
            throw new IllegalArgumentException("slots reserved with a CachedPrefix leave it out of a handoff, and the"
                    + " destination may need it; on the source, claim the prompt's whole block table");
        }
    }

    boolean isChunk() {
        return chunk.from() > 0 || !chunk.last();
    }

    /** Every handoff begins with this, once. */
    LayerGates takeGates() {
        holds.requireOpen();
        return gateOfLayer == null ? LayerGates.NONE : LayerGates.of(cache.shape.layers(), gateOfLayer, holds);
    }

    /** For each group, the position in its block table of the first block that a handoff must fill. */
    List<Integer> firstLacking() {
        List<Integer> first = new ArrayList<>();
        for (Group group : cache.shape.groups()) {
            boolean skips = group.isFull() || !cache.hasShard();
            first.add(Math.max(holds.firstOwn.get(first.size()), skips ? group.blockOf(skipped) : 0));
        }
        return first;
    }

    /** The blocks that a handoff must fill, whatever the chunk. */
    Blocks<View> lacking(boolean byLayer) {
        return views(byLayer, firstLacking(), cache.shape.endBlocks(tokens, TokenRange.all(tokens)));
    }

    /** All the request's own blocks. */
    Blocks<View> held() {
        return views(false, holds.firstOwn, cache.shape.endBlocks(tokens, TokenRange.all(tokens)));
    }

    /** The blocks that hold a chunk, for a peer to take what it lacks. */
    Blocks<View> offered(TokenRange range, boolean byLayer) {
        List<Integer> end = cache.shape.endBlocks(tokens, range);
        List<Integer> first = new ArrayList<>();
        for (Group group : cache.shape.groups()) {
            int index = first.size();
            int start =
                    group.isFull() ? group.blockOf(Math.max(skipped, range.from())) : range.last() ? 0 : end.get(index);
            first.add(Math.min(end.get(index), Math.max(holds.firstOwn.get(index), start)));
        }
        return views(byLayer, first, end);
    }

    /** The views of a grant of these blocks, each behind its layer's gate. */
    View[] parts(Blocks<View> blocks, LayerGates gates) {
        List<GrantPart> parts = cache.shape.parts(blocks.byLayer());
        return IntStream.range(0, parts.size())
                .mapToObj(index -> gates.guard(
                        blocks.slices().get(index), List.of(parts.get(index).layer())))
                .toArray(View[]::new);
    }

    private Blocks<View> views(boolean byLayer, List<Integer> first, List<Integer> end) {
        List<View> views = new ArrayList<>();
        for (GrantPart part : cache.shape.parts(byLayer)) {
            int group = part.group();
            int own = holds.firstOwn.get(group);
            View blocks = lease(group).view().blockRange(first.get(group) - own, end.get(group) - own);
            views.add(cache.memories.get(group).narrow(blocks, part.planes()));
        }
        return new Blocks<>(cache.shape, byLayer, views, first);
    }
}
