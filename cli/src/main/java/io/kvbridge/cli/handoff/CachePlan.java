package io.kvbridge.cli.handoff;

import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.kv.CacheLayout;
import io.kvbridge.kv.Handoff;
import io.kvbridge.kv.LayerKind;
import io.kvbridge.kv.ModelGeometry;
import io.kvbridge.kv.Parallelism;
import io.kvbridge.kv.Shard;
import java.util.List;
import java.util.stream.IntStream;

/** How a model's cache fits the pools: each side's shards, and the longest chunk of a prompt that both can hold. */
public final class CachePlan {
    /** Pools of tiny blocks are smaller than asked, so that their ids fit a modest heap. */
    private static final int MAX_BLOCKS = 1 << 22;

    private final HandoffJob job;
    private final CacheLayout layout;
    private final Handoff routes;
    private final List<Shard> prefill;
    private final List<Shard> decode;
    private final int chunkBlocks;

    /** Refuses a model that cannot be split as the job says, or that does not fit its pools. */
    public CachePlan(HandoffJob job) {
        this.job = job;
        try {
            layout =
                    CacheLayout.of(ModelGeometry.parse(job.config()).withCacheType(job.cacheType()), job.blockTokens());
            routes = Handoff.between(
                    layout, Parallelism.tensor(job.prefillRanks()), Parallelism.tensor(job.decodeRanks()));
            prefill = shards(job.prefillRanks());
            decode = shards(job.decodeRanks());
            chunkBlocks = mostBlocksThatFit();
        } catch (IllegalArgumentException | ArithmeticException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
    }

    private List<Shard> shards(int ranks) {
        return IntStream.range(0, ranks)
                .mapToObj(rank -> layout.shard(Parallelism.tensor(ranks), rank))
                .toList();
    }

    private int mostBlocksThatFit() {
        Failure.require(
                bytesOfLargerSide(1) <= job.poolBytes(),
                "--pool-bytes " + ByteSize.show(job.poolBytes())
                        + " is too small: the shortest prompt of this model needs " + (long) bytesOfLargerSide(1)
                        + " bytes");
        int fits = 1;
        int most = Math.min(MAX_BLOCKS / mostRanks(), Integer.MAX_VALUE / job.blockTokens());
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
                        .mapToDouble(
                                kind -> (double) any.blockBytes(kind) * any.planeCount(kind) * poolBlocks(kind, blocks))
                        .sum();
    }

    private int poolBlocks(LayerKind kind, int blocks) {
        // A window need not begin where a block does, and then it touches one more.
        int touched = layout.blocks(kind, blocks * job.blockTokens()) + (kind == LayerKind.SLIDING ? 1 : 0);
        return Math.min(blocks, touched);
    }

    private int mostRanks() {
        return Math.max(job.prefillRanks(), job.decodeRanks());
    }

    int poolBlocks(LayerKind kind) {
        return poolBlocks(kind, chunkBlocks);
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
        return mostRanks()
                * (64L * chunkBlocks + 2048L * layout.model().layers().size() + 128L * job.blockTokens());
    }

    /** A prompt's whole blocks of keys and values, counted once however many ranks hold them. */
    public long kvBytes(int tokens) {
        return layout.whole().bytes(tokens) - stateBytes();
    }

    long stateBytes() {
        return layout.model().stateBytes();
    }

    /** What crosses the path for a chunk: all that the decode ranks hold of it. */
    long movedBytes(int tokens) {
        return decode.size() * decode.getFirst().bytes(tokens);
    }
}
