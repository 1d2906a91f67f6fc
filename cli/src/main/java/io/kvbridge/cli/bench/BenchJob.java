package io.kvbridge.cli.bench;

import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.memory.Placement;
import io.kvbridge.cli.peer.Job;
import io.kvbridge.cli.peer.RunningJob;

/**
 * The shape of a {@code bench} run, for one side.
 *
 * @param writes true if the client writes to the server; false if it reads
 */
public record BenchJob(Placement placement, boolean writes, int blocks, long blockBytes, long poolBytes, long seed)
        implements Job {
    public static final String KIND = "bench";

    /** Pools of blocks under 128 bytes are smaller than asked, so that their ids fit a modest heap. */
    static final int MAX_SLOTS = 1 << 23;

    private static final int HEAP_BYTES_PER_SLOT = 32;

    public BenchJob {
        Failure.require(
                blocks >= 1 && blocks <= MAX_SLOTS, "--blocks must be from 1 to " + MAX_SLOTS + ", not " + blocks);
        Failure.require(blockBytes >= 1 && poolBytes <= 1L << 50, "the sizes are out of range");
        Failure.require(
                blocks <= poolBytes / blockBytes,
                "a batch of " + blocks + " x " + ByteSize.show(blockBytes) + " does not fit a pool of "
                        + ByteSize.show(poolBytes) + "; raise --pool-bytes");
    }

    public BenchJob on(Placement other) {
        return new BenchJob(other, writes, blocks, blockBytes, poolBytes, seed);
    }

    public int slots() {
        return (int) Math.min(poolBytes / blockBytes, MAX_SLOTS);
    }

    /** How many whole batches fit the pool. */
    public int batchesPerPass() {
        return slots() / blocks;
    }

    @Override
    public long memoryBytes() {
        return slots() * blockBytes;
    }

    @Override
    public long heapBytes() {
        return (long) slots() * HEAP_BYTES_PER_SLOT;
    }

    @Override
    public RunningJob start(LocalBridge node) {
        return new BenchService(node, this);
    }
}
