package io.kvbridge.cli.bench;

import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Pool;
import io.kvbridge.View;
import io.kvbridge.cli.memory.BlockPattern;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.memory.PoolBytes;
import io.kvbridge.cli.memory.PoolBytes.Access;
import io.kvbridge.cli.memory.Shuffle;
import java.util.Arrays;

/** One side's pool, claimed as one lease in shuffled order, so that a batch is a range of that lease. */
final class BenchPool {
    private final BenchJob job;
    private final Pool pool;
    private final PoolBytes bytes;
    private final Lease lease;
    private final int[] positionOfSlot;

    BenchPool(LocalBridge node, BenchJob job, boolean source) {
        this.job = job;
        int[] order = Shuffle.of(job.slots(), source ? 1 : 2);
        positionOfSlot = new int[order.length];
        for (int position = 0; position < order.length; position++) {
            positionOfSlot[order[position]] = position;
        }
        pool = node.allocate(job.placement(), 1, job.blockBytes(), job.slots());
        try {
            bytes = new PoolBytes(pool);
            lease = pool.claim(Arrays.copyOf(order, job.batchesPerPass() * job.blocks()));
            fill(source ? Integer.MAX_VALUE : 0);
        } catch (RuntimeException | OutOfMemoryError e) {
            pool.retire();
            throw e;
        }
    }

    View view() {
        return lease.view();
    }

    /** Erases a destination, so that what the warm-up copied cannot pass for what the timed batches did. */
    void wipe() {
        fill(0);
    }

    /** Compares a destination with the source's bytes where batches went, and with the marker everywhere else. */
    long wrongBytes(long batches) {
        long copied = Math.min(batches, job.batchesPerPass()) * job.blocks();
        return bytes.visit(
                Access.READ, 0, (slot, block) -> content(slot, copied).wrongBytes(block));
    }

    Operation retire() {
        return pool.retire();
    }

    private void fill(long patterned) {
        bytes.visit(Access.OVERWRITE, 0, (slot, block) -> {
            content(slot, patterned).write(block);
            return 0;
        });
    }

    private BlockPattern content(int slot, long patterned) {
        int position = positionOfSlot[slot];
        return position < patterned ? BlockPattern.pattern(job.seed(), 0, position) : BlockPattern.MARKER;
    }
}
