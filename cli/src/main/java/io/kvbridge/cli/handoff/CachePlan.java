package io.kvbridge.cli.handoff;

import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.kv.CacheLayout;
import io.kvbridge.kv.Handoff;
import io.kvbridge.kv.LayerKind;
import io.kvbridge.kv.ModelGeometry;
import io.kvbridge.kv.Parallelism;
import io.kvbridge.kv.Shard;
import io.kvbridge.kv.Slots;
import java.util.List;
import java.util.stream.IntStream;

/**
 * How a model's cache fits the pools: each side's shards, and the longest chunk of a prompt that both can hold.
 */
public final class CachePlan {
    /** Pools of tiny blocks are smaller than asked, so that their ids fit a modest heap. */
    private static final int MAX_BLOCKS = 1 << 22;

    /** Bounds the tickets in one message. */
    private static final int MAX_GRANTS = 256;

    private final HandoffJob job;
    private final Conversion conversion;
    private final CacheLayout layout;
    private final Handoff routes;
    private final List<Shard> prefill;
    private final List<Shard> decode;
    private final int chunkBlocks;

    /** Refuses a model that cannot be split as the job says, or that does not fit its pools. */
    public CachePlan(HandoffJob job) {
        this.job = job;
        conversion = job.conversion().orElse(Conversion.none(job.blockTokens()));
        try {
            ModelGeometry model = ModelGeometry.parse(job.config()).withCacheType(job.cacheType());
            layout = Conversion.ordered(CacheLayout.of(model, job.blockTokens()), conversion.prefillLayout());
            CacheLayout decodeLayout = Conversion.ordered(
                    CacheLayout.of(model, conversion.decodeBlockTokens()), conversion.decodeLayout());
            Parallelism prefillRanks = Parallelism.tensor(job.prefillRanks());
            Parallelism decodeRanks = Parallelism.tensor(job.decodeRanks()).contextParallel(conversion.contextRanks());
            routes = Handoff.between(layout, prefillRanks, decodeLayout, decodeRanks);
            prefill = shards(layout, prefillRanks);
            decode = shards(decodeLayout, decodeRanks);
            chunkBlocks = mostBlocksThatFit();
        } catch (IllegalArgumentException | ArithmeticException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
    }

    private static List<Shard> shards(CacheLayout layout, Parallelism ranks) {
        return IntStream.range(0, ranks.ranks())
                .mapToObj(rank -> layout.shard(ranks, rank))
                .toList();
    }

    private int mostBlocksThatFit() {
        Failure.require(
                bytesOfLargerSide(1) <= job.poolBytes(),
                "--pool-bytes " + ByteSize.show(job.poolBytes())
                        + " is too small: the shortest prompt of this model needs " + (long) bytesOfLargerSide(1)
                        + " bytes");
        int fits = 1;
        long mostTokens = Math.min(Integer.MAX_VALUE, (long) (MAX_BLOCKS / mostRanks()) * smallerBlockTokens());
        if (conversion.rangeTokens() > 0) {
            mostTokens = Math.min(mostTokens, (long) (MAX_GRANTS / mostRanks()) * conversion.rangeTokens());
        }
        int most = (int) (mostTokens / job.blockTokens());
        while (fits < most) {
            int middle = (fits + most + 1) >>> 1;
            if (bytesOfLargerSide(middle) <= job.poolBytes()) {
                fits = middle;
            } else {
                most = middle - 1;
            }
        }
        return fits;
    }

    // A double, because the search tries sizes that overflow a long.
    private double bytesOfLargerSide(int blocks) {
        return Math.max(bytes(prefill, blocks), bytes(decode, blocks));
    }

    private double bytes(List<Shard> side, int blocks) {
        Shard any = side.getFirst();
        return side.size()
                * any.kinds().stream()
                        .mapToDouble(kind ->
                                (double) any.blockBytes(kind) * any.planeCount(kind) * poolBlocks(any, kind, blocks))
                        .sum();
    }

    /** {@code blocks} counts those of prefill. */
    private int poolBlocks(Shard shard, LayerKind kind, int blocks) {
        int tokens = blocks * job.blockTokens();
        // A window need not begin where a block does, and then it touches one more.
        int touched = shard.blocks(kind, tokens) + (kind == LayerKind.SLIDING ? 1 : 0);
        return Math.min(Math.ceilDiv(tokens, shard.layout().blockTokens()), touched);
    }

    private int smallerBlockTokens() {
        return Math.min(job.blockTokens(), conversion.decodeBlockTokens());
    }

    private int mostRanks() {
        return Math.max(job.prefillRanks(), job.decodeRanks());
    }

    int poolBlocks(Shard shard, LayerKind kind) {
        return poolBlocks(shard, kind, chunkBlocks);
    }

    /**
     * Whether blocks are checked value by value: the two sides' blocks differ, or several layers share a plane.
     */
    boolean checksByValue() {
        Shard any = prefill.getFirst();
        return job.conversion().isPresent()
                || any.kinds().stream()
                        .anyMatch(
                                kind -> any.planeCount(kind) < any.layers(kind).size());
    }

    /** A rank's slots, once for each range of tokens that moves under a grant of its own. */
    List<Slots> ranges(Slots slots) {
        int each = conversion.rangeTokens();
        if (each == 0) {
            return List.of(slots);
        }
        return IntStream.range(0, Math.ceilDiv(slots.tokens(), each))
                .mapToObj(range -> slots.chunk(range * each, (int) Math.min(slots.tokens(), (range + 1L) * each)))
                .toList();
    }

    HandoffJob job() {
        return job;
    }

    Handoff routes() {
        return routes;
    }

    List<Shard> shards(boolean ofPrefill) {
        return ofPrefill ? prefill : decode;
    }

    /** The most tokens that move at once: whole blocks. */
    int chunkTokens() {
        return chunkBlocks * job.blockTokens();
    }

    /** A generous estimate: ids and holds for each block, objects for each plane, and a run for each token. */
    long heapBytes() {
        long patterns = checksByValue()
                ? Math.max(ValuePattern.heapBytes(prefill.getFirst()), ValuePattern.heapBytes(decode.getFirst()))
                : 0;
        return mostRanks()
                * (patterns
                        + 64L * chunkTokens() / smallerBlockTokens()
                        + 2048L * layout.model().layers().size()
                        + 128L * job.blockTokens());
    }

    /** A prompt's whole blocks of keys and values, counted once however many ranks hold them. */
    public long kvBytes(int tokens) {
        return layout.whole().bytes(tokens) - stateBytes();
    }

    long stateBytes() {
        return layout.model().stateBytes();
    }

    /** About what crosses the path for a chunk: all that the decode ranks hold of it. */
    long movedBytes(int tokens) {
        return decode.size() * decode.getFirst().bytes(tokens);
    }
}
