package io.kvbridge.internal.memory;

import io.kvbridge.fencing.Indices;
import io.kvbridge.internal.libc.Pages;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import java.util.BitSet;

/**
 * Gives a new pool its memory as its blocks are first leased. So an unused pool costs nothing, and a copy rarely
 * waits for a page fault. A worker does it, a little at a time, and nothing waits for that.
 */
final class Backing {
    /** Bounds how long a worker is kept from other work, and a retirement from its end. */
    private static final int PAGES_PER_JOB = 16;

    private final PoolImpl pool;
    private final Device.Allocation allocation;
    private final long blockBytes;

    /** Blocks are counted in groups that fill about one huge page of each plane. */
    private final int groupShift;

    private final BitSet leasedGroups = new BitSet();
    private final BitSet waitingPages = new BitSet();
    private int groupsLeft;
    private boolean working;

    Backing(PoolImpl pool, Device.Allocation allocation) {
        this.pool = pool;
        this.allocation = allocation;
        blockBytes = pool.blockBytes[0];
        groupShift = Long.numberOfTrailingZeros(Long.highestOneBit(Math.max(1, Pages.HUGE_BYTES / blockBytes)));
        groupsLeft = Math.ceilDiv(pool.blockCount(), 1 << groupShift);
    }

    void leased(Indices blocks) {
        for (int i = 0; i < blocks.size() && groupsLeft > 0; i++) {
            int group = blocks.get(i) >> groupShift;
            if (!leasedGroups.get(group)) {
                leasedGroups.set(group);
                groupsLeft--;
                want(group << groupShift, Math.min((group + 1) << groupShift, pool.blockCount()));
            }
        }
        work();
    }

    private void want(int firstBlock, int endBlock) {
        for (Memory.Area plane : pool.region.memory.planes()) {
            long offset = plane.address() - allocation.address();
            waitingPages.set((int) ((offset + firstBlock * blockBytes) / Pages.HUGE_BYTES), (int)
                    Math.ceilDiv(offset + endBlock * blockBytes, Pages.HUGE_BYTES));
        }
    }

    private void work() {
        if (working || waitingPages.isEmpty() || pool.retiring()) {
            return;
        }
        int[] pages = waitingPages.stream().limit(PAGES_PER_JOB).toArray();
        waitingPages.clear(pages[0], pages[pages.length - 1] + 1);
        working = true;
        pool.region.use();
        // After a failure, these pages get their memory when they are touched.
        pool.pools.workers.setUp(() -> back(pages), _ -> worked(), _ -> worked());
    }

    private boolean back(int[] pages) {
        for (int page : pages) {
            allocation.back(allocation.address() + page * Pages.HUGE_BYTES, Pages.HUGE_BYTES);
        }
        return true;
    }

    private void worked() {
        working = false;
        work();
        pool.region.endUse();
    }
}
