package io.kvbridge.store.internal.memory;

import io.kvbridge.Pool;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A node's pools. Each size of entry gets more as it needs them, each about as large as all its earlier ones.
 * Together they may exceed the budget by an eighth, which leaves room for free slots while the mix of sizes
 * changes.
 */
final class Slabs {
    private static final long MAX_SLAB_BYTES = 2L << 30;
    private static final int MAX_SLOTS = 1 << 20;

    private final long budgetBytes;
    private final List<@Nullable Slab> byNumber = new ArrayList<>();
    private final Map<Long, List<Slab>> bySize = new HashMap<>();

    /** Retiring pools count until they are freed. */
    private final AtomicLong allocatedBytes = new AtomicLong();

    private @Nullable Slab lastUsed;

    Slabs(long budgetBytes) {
        this.budgetBytes = budgetBytes;
    }

    long allocatedBytes() {
        return allocatedBytes.get();
    }

    Slab get(int number) {
        return Objects.requireNonNull(byNumber.get(number));
    }

    List<Slab> all() {
        return bySize.values().stream().flatMap(List::stream).toList();
    }

    /** A slab with a free slot of this size; null if there is none. */
    @Nullable
    Slab withRoom(long entryBytes) {
        Slab best = lastUsed;
        if (best == null || best.entryBytes != entryBytes || best.freeSlots() == 0 || best.emptying) {
            best = null;
            for (Slab slab : bySize.getOrDefault(entryBytes, List.of())) {
                if (!slab.emptying && slab.freeSlots() > (best == null ? 0 : best.freeSlots())) {
                    best = slab;
                }
            }
            lastUsed = best;
        }
        return best;
    }

    /** How many slots the next slab of this size should have; 0 if another must go first. */
    int nextSlots(long entryBytes) {
        long slots = bySize.getOrDefault(entryBytes, List.of()).stream()
                .mapToLong(Slab::slots)
                .sum();
        long most = Math.min(budgetBytes / 16, MAX_SLAB_BYTES);
        long wanted = Math.max(1, Math.clamp(slots * entryBytes, most / 16, most) / entryBytes);
        long needed = Math.max(1, budgetBytes / entryBytes - slots);

        return Math.clamp(Math.min(Math.min(wanted, needed), room() / entryBytes), 0, MAX_SLOTS);
    }

    /**
     * How many slots the entries of a slab would need beyond the free ones in other slabs. It is 0 while the limit
     * is exceeded, so that only one slab's worth ever is.
     */
    int slotsLackingWithout(Slab slab) {
        long free = bySize.getOrDefault(slab.entryBytes, List.of()).stream()
                .mapToLong(Slab::freeSlots)
                .sum();
        return room() < 0 ? 0 : (int) Math.max(0, slab.slots() - free);
    }

    private long room() {
        return budgetBytes + budgetBytes / 8 - allocatedBytes.get();
    }

    void add(Pool pool, long entryBytes) {
        int number = byNumber.indexOf(null);
        if (number < 0) {
            number = byNumber.size();
            byNumber.add(null);
        }
        Slab slab = new Slab(pool, number, entryBytes);
        byNumber.set(number, slab);
        bySize.computeIfAbsent(entryBytes, _ -> new ArrayList<>()).add(slab);
        allocatedBytes.addAndGet(slab.slots() * entryBytes);
    }

    /** Starts to free an empty slab. The stage completes when it no longer counts. */
    CompletionStage<?> retire(Slab slab) {
        byNumber.set(slab.number, null);
        bySize.computeIfPresent(slab.entryBytes, (_, same) -> same.remove(slab) && same.isEmpty() ? null : same);
        return slab.pool.retire().settled().thenRun(() -> allocatedBytes.addAndGet(-slab.slots() * slab.entryBytes));
    }
}
