package io.kvbridge.kv;

import io.kvbridge.ConflictException;
import io.kvbridge.Lease;
import io.kvbridge.Pool;
import io.kvbridge.spi.Retry;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The blocks of a cache that a fetch has yet to fill. The bridge knows of a write only once its copy has started, and a
 * fetch may wait for prefill long before that, and between chunks.
 */
final class Loading {
    private final Map<Pool, BitSet> blocks = new HashMap<>();

    synchronized boolean includes(Pool pool, int block) {
        return block >= 0 && of(pool).get(block);
    }

    synchronized void refuseAny(Pool pool, int[] ids) {
        BitSet loading = of(pool);
        for (int block : ids) {
            if (block >= 0 && loading.get(block)) {
                throw new ConflictException(
                        "block " + block + " is still being loaded; use it only once that fetch has settled");
            }
        }
    }

    /** Marks the blocks that the slots lack, unless another fetch has any of their blocks. */
    synchronized void begin(Slots slots) {
        for (Lease lease : slots.holds.own) {
            refuseAny(lease.pool(), lease.blocks());
        }
        markAll(slots, true);
    }

    synchronized void end(Slots slots) {
        markAll(slots, false);
    }

    /** A mark that was left behind would refuse its block for good. */
    private void markAll(Slots slots, boolean loading) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                mark(slots, loading);
                return;
            } catch (OutOfMemoryError e) {
                Retry.pauseOrThrow(startNanos, e);
            }
        }
    }

    private void mark(Slots slots, boolean loading) {
        List<Integer> first = slots.firstLacking();
        for (int group = 0; group < first.size(); group++) {
            BitSet marks = of(slots.lease(group).pool());
            int[] ids = slots.lease(group).blocks();
            for (int i = first.get(group) - slots.holds.firstOwn.get(group); i < ids.length; i++) {
                marks.set(ids[i], loading);
            }
        }
    }

    private BitSet of(Pool pool) {
        return blocks.computeIfAbsent(pool, _ -> new BitSet());
    }
}
