package io.kvbridge.store.internal.memory;

import static io.kvbridge.store.internal.memory.Records.LOANS;

import io.kvbridge.Bridge;
import io.kvbridge.Pool;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets a slot for a size that has none free: from a new slab, and if need be by emptying a slab of another size
 * first. That may take long, so it takes the table's lock only in between. One thread calls at a time.
 */
final class Compactor {
    private static final Logger LOG = LoggerFactory.getLogger(Compactor.class);

    private final Bridge bridge;
    private final Table table;
    private boolean warned;

    /** An entry that is being copied to a slot of another slab. */
    private record Moving(int id, Slab to, int slot) {}

    Compactor(Bridge bridge, Table table) {
        this.bridge = bridge;
        this.table = table;
    }

    /** Returns false if no slab could be added. */
    boolean addSlab(long entryBytes) {
        Iterator<Slab> emptiest = table.call(() -> table.slabs.all().stream()
                        .filter(slab -> slab.freeSlots() > 0)
                        .sorted(Comparator.comparingDouble(slab -> -(double) slab.freeSlots() / slab.slots()))
                        .toList())
                .iterator();
        int slots = table.call(() -> table.slabs.nextSlots(entryBytes));
        for (; slots == 0 && emptiest.hasNext(); slots = table.call(() -> table.slabs.nextSlots(entryBytes))) {
            free(emptiest.next());
        }
        return slots > 0 && allocate(entryBytes, slots);
    }

    private boolean allocate(long entryBytes, int slots) {
        try {
            Pool pool = bridge.allocate(1, entryBytes, slots);
            table.run(() -> table.slabs.add(pool, entryBytes));
            return true;
        } catch (UncheckedIOException e) {
            if (!warned) {
                LOG.warn(
                        "The store's node cannot get all of its memory, so it keeps fewer entries: {}", e.getMessage());
                warned = true;
            }
            return false;
        }
    }

    /**
     * Frees a slab unless one of its entries is in use. They move to the others of their size, or to a new one that
     * just fits them.
     */
    private void free(Slab slab) {
        int lacking = table.call(() -> {
            slab.emptying = IntStream.range(0, slab.slots())
                    .map(slab::owner)
                    .noneMatch(id -> id != 0 && table.records.inUse(id));
            return slab.emptying ? table.slabs.slotsLackingWithout(slab) : 0;
        });
        if (lacking > 0) {
            var _ = allocate(slab.entryBytes, lacking);
        }
        for (int slot = 0; slot < slab.slots() && slab.emptying; slot++) {
            int from = slot;
            Moving moving = table.call(() -> beginMoving(slab, from));
            if (moving != null) {
                moving.to.pool.block(0, moving.slot).copyFrom(slab.pool.block(0, from));
                table.run(() -> endMoving(moving, slab, from));
            }
        }
        CompletionStage<?> freed = table.call(() -> {
            slab.emptying = slab.freeSlots() == slab.slots();
            return slab.emptying ? table.slabs.retire(slab) : CompletableFuture.completedStage(false);
        });
        freed.thenApply(_ -> true)
                .toCompletableFuture()
                .completeOnTimeout(false, 1, TimeUnit.SECONDS)
                .join();
    }

    private @Nullable Moving beginMoving(Slab slab, int slot) {
        int id = slab.owner(slot);
        Slab to = table.slabs.withRoom(slab.entryBytes);
        if (id == 0 || to == null || table.records.inUse(id)) {
            return null;
        }
        table.lend(id);
        return new Moving(id, to, to.take(id));
    }

    /** Whoever began to use the entry meanwhile was told its old place, so it then stays there. */
    private void endMoving(Moving moving, Slab from, int slot) {
        Records records = table.records;
        if (records.get(moving.id, Records.HOLDS) == 0 && records.get(moving.id, LOANS) == 1) {
            records.set(moving.id, Records.SLAB, moving.to.number);
            records.set(moving.id, Records.SLOT, moving.slot);
            from.free(slot);
        } else {
            moving.to.free(moving.slot);
        }
        table.giveBack(moving.id);
    }
}
