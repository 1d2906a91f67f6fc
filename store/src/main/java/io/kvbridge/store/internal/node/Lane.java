package io.kvbridge.store.internal.node;

import io.kvbridge.store.internal.memory.Cache;
import io.kvbridge.store.internal.memory.Loan;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryBuffer;
import io.kvbridge.store.spi.TierDriver;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/**
 * One lower tier, with the memory that it has been lent. Each backlog is bounded, so a tier that hangs leaves
 * most of the memory to the others.
 */
final class Lane {
    private static final long REST_NANOS = TimeUnit.SECONDS.toNanos(5);

    final TierDriver tier;

    /** 1 for the first tier below memory, and so on. */
    final int number;

    final int bit;
    final Backlog reads = new Backlog();
    final Backlog writes = new Backlog();
    final LongAdder hits = new LongAdder();
    final LongAdder failedWrites = new LongAdder();
    private final Cache cache;
    private volatile long restsUntilNanos = System.nanoTime();

    Lane(Cache cache, TierDriver tier, int number) {
        this.cache = cache;
        this.tier = tier;
        this.number = number;
        bit = 1 << (number - 1);
    }

    /**
     * Above this backlog, puts wait a little. Otherwise a burst would pass through memory without ever being
     * written.
     */
    long comfortableBytes() {
        return cache.budgetBytes() / 8;
    }

    boolean readable() {
        return !reads.stalled() && System.nanoTime() - restsUntilNanos >= 0;
    }

    /** Skips the tier's reads for a while, because it could not even say in time what it has. */
    void rest() {
        restsUntilNanos = System.nanoTime() + REST_NANOS;
    }

    /**
     * Hands the tier those of the entries that it has not been given, as far as its backlog allows. Returns how many
     * those were.
     */
    int write(int[] ids) {
        List<EntryBuffer> buffers = new ArrayList<>();
        synchronized (this) {
            long room = writes.stalled() ? 0 : 3 * comfortableBytes() - writes.bytes();
            for (Loan loan : cache.lend(ids, bit, room)) {
                writes.add(loan.entry().bytes());
                buffers.add(new Write(loan));
            }
        }
        if (!buffers.isEmpty()) {
            tier.write(buffers);
        }
        return buffers.size();
    }

    void addFigures(Map<String, Long> figures) {
        tier.figures().forEach((name, value) -> {
            boolean level = name.endsWith("Now")
                    || Set.of("entries", "bytes", "budgetBytes").contains(name);
            String capital = name.substring(0, 1).toUpperCase(Locale.ROOT) + name.substring(1);
            figures.put(tier.name() + (level ? capital.replaceFirst("Now$", "") : capital + "Total"), value);
        });
        figures.put(tier.name() + "HitsTotal", hits.sum());
        figures.put(tier.name() + "UnwrittenEntriesTotal", failedWrites.sum());
        figures.put(tier.name() + "BacklogBytes", writes.bytes());
        figures.put(tier.name() + "Skipped", readable() && !writes.stalled() ? 0L : 1L);
    }

    private final class Write implements EntryBuffer {
        private final Loan loan;

        Write(Loan loan) {
            this.loan = loan;
        }

        @Override
        public Entry entry() {
            return loan.entry();
        }

        @Override
        public MemorySegment memory() {
            return loan.place().memory();
        }

        @Override
        public void end(boolean whole) {
            try {
                failedWrites.add(whole ? 0 : 1);
                cache.giveBack(loan.id(), whole ? 0 : bit);
            } finally {
                writes.ended(loan.entry().bytes());
            }
        }
    }
}
