package io.kvbridge.store.internal.memory;

import static io.kvbridge.store.internal.memory.Records.CHILDREN;
import static io.kvbridge.store.internal.memory.Records.DEPTH;
import static io.kvbridge.store.internal.memory.Records.FILLING;
import static io.kvbridge.store.internal.memory.Records.GONE;
import static io.kvbridge.store.internal.memory.Records.HOLDS;
import static io.kvbridge.store.internal.memory.Records.LOANS;
import static io.kvbridge.store.internal.memory.Records.PARENT;
import static io.kvbridge.store.internal.memory.Records.READY;
import static io.kvbridge.store.internal.memory.Records.SLAB;
import static io.kvbridge.store.internal.memory.Records.SLOT;
import static io.kvbridge.store.internal.memory.Records.STATE;
import static io.kvbridge.store.internal.memory.Records.TENANT;

import io.kvbridge.store.spi.Entry;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The life of each entry. All of it is guarded by one lock.
 *
 * <pre>
 * FILLING --every byte arrived--> READY --evicted or removed--> GONE --nothing holds it--> its slot is free
 *    \------------failed or removed-----------------------------^
 * </pre>
 */
final class Table {
    final Records records = new Records();
    final KeyIndex index = new KeyIndex(records);
    final Tenants tenants;
    final EvictionOrder order;
    final Slabs slabs;
    final long budgetBytes;

    long bytes;
    int readyEntries;
    int fillingEntries;
    int heldEntries;
    long evictedEntries;

    private final ReentrantLock lock = new ReentrantLock();
    private volatile @Nullable Throwable damage;

    Table(long budgetBytes, Tenants.Limits limits) {
        this.budgetBytes = budgetBytes;
        tenants = new Tenants(records, limits);
        order = new EvictionOrder(records, tenants, budgetBytes);
        slabs = new Slabs(budgetBytes);
    }

    /** Runs work under the lock. Work that throws may have left the table torn, so nothing runs after it. */
    <T extends @Nullable Object> T call(Supplier<T> work) {
        lock.lock();
        try {
            if (damage != null) {
                throw new IllegalStateException(
                        "the node has stopped, since its index may be damaged by " + damage + "; restart it");
            }
            try {
                return work.get();
            } catch (RuntimeException | Error e) {
                damage = e;
                throw e;
            }
        } finally {
            lock.unlock();
        }
    }

    void run(Runnable work) {
        call(() -> {
            work.run();
            return true;
        });
    }

    boolean intact() {
        return damage == null;
    }

    /** Adds an entry that is filling, and held once by whoever fills it. */
    int add(Entry entry, Tenants.Tenant tenant, Slab slab, int leastUses) {
        int id = records.add(entry);
        records.set(id, STATE, FILLING);
        records.set(id, TENANT, tenant.number);
        records.set(id, SLAB, slab.number);
        records.set(id, SLOT, slab.take(id));
        index.add(entry.key(), id);
        order.add(id, entry.bytes(), leastUses);
        bytes += entry.bytes();
        tenant.bytes += entry.bytes();
        fillingEntries++;
        hold(id);
        return id;
    }

    /** Makes an entry visible, unless it was removed while it filled. */
    void markReady(int id) {
        if (records.get(id, STATE) == FILLING) {
            records.set(id, STATE, READY);
            fillingEntries--;
            readyEntries++;
        }
    }

    boolean isReady(int id) {
        return id != 0 && records.get(id, STATE) == READY;
    }

    Slab slab(int id) {
        return slabs.get(records.get(id, SLAB));
    }

    Place place(int id) {
        return new Place(slab(id).pool, records.get(id, SLOT));
    }

    void hold(int id) {
        if (records.add(id, HOLDS, 1) == 1) {
            heldEntries++;
            tenants.of(id).heldBytes += slab(id).entryBytes;
        }
    }

    void release(int id) {
        if (records.add(id, HOLDS, -1) == 0) {
            heldEntries--;
            tenants.of(id).heldBytes -= slab(id).entryBytes;
            afterUse(id);
        }
    }

    void lend(int id) {
        records.add(id, LOANS, 1);
    }

    void giveBack(int id) {
        records.add(id, LOANS, -1);
        afterUse(id);
    }

    private void afterUse(int id) {
        if (records.get(id, STATE) != GONE) {
            order.reconsider(id);
        } else if (!records.inUse(id)) {
            Slab slab = slab(id);
            slab.free(records.get(id, SLOT));
            bytes -= slab.entryBytes;
            tenants.of(id).bytes -= slab.entryBytes;
            freeRecordIfUnused(id);
        }
    }

    private void freeRecordIfUnused(int id) {
        if (!records.inUse(id) && !records.hasChildren(id)) {
            records.free(id);
        }
    }

    /**
     * Gives an entry a parent, which is then not evicted before it. A parent is always less deep, so there is no
     * cycle.
     */
    void link(int id, int parent) {
        if (parent != 0
                && records.get(id, PARENT) != parent
                && records.get(parent, STATE) != GONE
                && records.get(id, STATE) != GONE
                && records.get(parent, DEPTH) < records.get(id, DEPTH)) {
            unlink(id);
            records.set(id, PARENT, parent);
            records.add(parent, CHILDREN, 1);
        }
    }

    private void unlink(int id) {
        int parent = records.get(id, PARENT);
        records.set(id, PARENT, 0);
        if (parent != 0 && records.add(parent, CHILDREN, -1) == 0) {
            if (records.get(parent, STATE) == GONE) {
                freeRecordIfUnused(parent);
            } else {
                order.reconsider(parent);
            }
        }
    }

    /** Evicts one entry of these tenants, unless all are in use. */
    boolean evictOne(List<Tenants.Tenant> among) {
        int victim = order.victim(among);
        if (victim != 0) {
            order.remember(victim, readyEntries);
            evictedEntries++;
            drop(victim);
        }
        return victim != 0;
    }

    /** Takes an entry out of the index. Its slot is reused only once nothing holds it. */
    void drop(int id) {
        int state = records.get(id, STATE);
        if (state != GONE) {
            readyEntries -= state == READY ? 1 : 0;
            fillingEntries -= state == FILLING ? 1 : 0;
            records.set(id, STATE, GONE);
            index.remove(records.key(id), id);
            order.unlist(id);
            unlink(id);
            afterUse(id);
        }
    }
}
