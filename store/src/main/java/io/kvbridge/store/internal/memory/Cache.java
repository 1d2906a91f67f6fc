package io.kvbridge.store.internal.memory;

import static io.kvbridge.store.internal.memory.Records.HOLDS;
import static io.kvbridge.store.internal.memory.Records.LOANS;
import static io.kvbridge.store.internal.memory.Records.WRITTEN;

import io.kvbridge.Bridge;
import io.kvbridge.spi.Retry;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A node's memory tier. Callers name an entry by the number that they got when they took hold of it. Any thread
 * may call. The methods that let go of entries wait for heap, since giving up would keep those for good.
 */
public final class Cache {
    /** From {@link #admit}: the entry is there, or somebody is filling it. */
    public static final int KNOWN = -1;

    private static final int ALL_TIERS = -1;

    /**
     * Held around {@link #admit} and whatever must appear together with its entries. Look-ups and gets do not wait
     * for it.
     */
    public final ReentrantLock admission = new ReentrantLock();

    private final Table table;
    private final Records records;
    private final Compactor compactor;

    /** Why entries are held. */
    public enum Purpose {
        LOOKUP,
        /** It counts as a use only of entries that nothing holds, since a look-up has counted the others. */
        GET,
        /** The entries have just been read from a lower tier, which was counted. */
        REFILLED
    }

    public Cache(Bridge bridge, long budgetBytes, Tenants.Limits limits) {
        table = new Table(budgetBytes, limits);
        records = table.records;
        compactor = new Compactor(bridge, table);
    }

    public long budgetBytes() {
        return table.budgetBytes;
    }

    public boolean intact() {
        return table.intact();
    }

    /** Which of the entries are ready. */
    public BitSet peek(List<Entry> entries) {
        BitSet ready = new BitSet(entries.size());
        table.run(() -> IntStream.range(0, entries.size())
                .filter(i -> findReady(entries.get(i)) != 0)
                .forEach(ready::set));
        return ready;
    }

    private int findReady(Entry entry) {
        int id = table.index.find(entry.key());
        return table.isReady(id) && table.slab(id).entryBytes == entry.bytes() ? id : 0;
    }

    /**
     * Holds the entries that are ready and whose {@code ids} are still 0, and fills those in.
     *
     * @param forgetfulTiers the tiers that drop their oldest entries, and so are offered those in use again now and
     *     then
     */
    public void hold(List<Entry> entries, int[] ids, Purpose purpose, int forgetfulTiers) {
        table.run(() -> {
            int parent = 0;
            for (int i = 0; i < ids.length; i++) {
                Entry entry = entries.get(i);
                int id = ids[i] == 0 ? findReady(entry) : 0;
                boolean held = id != 0 && records.get(id, HOLDS) > 0;
                if (held || (id != 0 && table.tenants.of(id).mayHold(entry.bytes()))) {
                    table.hold(id);
                    ids[i] = id;
                    if (table.order.touch(
                            id, entry.bytes(), purpose == Purpose.LOOKUP || (purpose == Purpose.GET && !held))) {
                        records.set(id, WRITTEN, records.get(id, WRITTEN) & ~forgetfulTiers);
                    }
                }
                if (ids[i] != 0) {
                    table.link(ids[i], parent);
                    parent = ids[i];
                }
            }
        });
    }

    /** Lets go of the entries from a position on, and sets their numbers to 0. */
    public void release(int[] ids, int from) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                table.run(() -> {
                    for (int i = from; i < ids.length; i++) {
                        if (ids[i] > 0) {
                            table.release(ids[i]);
                            ids[i] = 0;
                        }
                    }
                });
                return;
            } catch (OutOfMemoryError e) {
                Retry.pauseOrThrow(startNanos, e);
            }
        }
    }

    /** The places of those entries whose numbers are above 0, which the caller holds. */
    public List<Place> places(int[] ids) {
        return table.call(() ->
                IntStream.of(ids).filter(id -> id > 0).mapToObj(table::place).toList());
    }

    /**
     * Makes room for the entries that are not known, and holds them until {@link #endFilling}. It stops at the first
     * that does not fit.
     *
     * @param parent what comes before them in their prompt
     * @param movedUses negative for a prompt's entries. Otherwise they are unrelated, and were used so often on
     *     another node; 0 if only its disk had them
     * @return for each a number, {@link #KNOWN}, or 0 if there was no room
     */
    public int[] admit(List<Entry> entries, @Nullable Key parent, int movedUses) {
        if (!admission.isHeldByCurrentThread()) {
            throw new AssertionError("entries are admitted under the admission lock");
        }
        int[] ids = new int[entries.size()];
        int[] next = {0};
        try {
            while (table.call(() -> admitSome(entries, parent, movedUses, ids, next))
                    && compactor.addSlab(entries.get(next[0]).bytes())) {}
        } catch (RuntimeException | Error e) {
            endFilling(ids, false, 0);
            throw e;
        }
        return ids;
    }

    /** Returns true if the next entry lacks only a slab. */
    private boolean admitSome(List<Entry> entries, @Nullable Key firstParent, int movedUses, int[] ids, int[] next) {
        Key parentKey = next[0] > 0 ? entries.get(next[0] - 1).key() : firstParent;
        int parent = parentKey == null || movedUses >= 0 ? 0 : table.index.find(parentKey);
        for (; next[0] < ids.length; next[0]++) {
            Entry entry = entries.get(next[0]);
            int id = table.index.find(entry.key());
            if (id == 0) {
                Tenants.Tenant tenant = table.tenants.named(entry.tenant());
                if (tenant == null || !makeRoomBeside(parent, tenant, entry.bytes())) {
                    return false;
                }
                Slab slab = table.slabs.withRoom(entry.bytes());
                if (slab == null) {
                    return true;
                }
                id = table.add(entry, tenant, slab, movedUses);
                ids[next[0]] = id;
                if (movedUses == 0) {
                    table.order.makeOldest(id, entry.bytes());
                }
            } else {
                ids[next[0]] = KNOWN;
                table.order.touch(id, table.slab(id).entryBytes, false);
            }
            table.link(id, parent);
            parent = movedUses >= 0 ? 0 : id;
        }
        return false;
    }

    private boolean makeRoomBeside(int parent, Tenants.Tenant tenant, long bytes) {
        if (parent == 0) {
            return makeRoom(tenant, bytes);
        }
        table.lend(parent);
        boolean made = makeRoom(tenant, bytes);
        table.giveBack(parent);
        return made;
    }

    private boolean makeRoom(Tenants.Tenant tenant, long bytes) {
        long quota = tenant.limit.quotaBytes();
        boolean possible = bytes <= Math.min(table.budgetBytes, quota) && tenant.mayHold(bytes);
        while (possible && tenant.bytes + bytes > quota) {
            possible = table.evictOne(List.of(tenant));
        }
        while (possible && table.bytes + bytes > table.budgetBytes) {
            possible = table.evictOne(table.tenants.all());
        }
        return possible;
    }

    /**
     * Makes admitted entries visible, or drops them. Nothing may be able to write to them any more. The caller still
     * holds those that are whole.
     *
     * @param written a bit for each tier that has them
     */
    public void endFilling(int[] ids, boolean whole, int written) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                table.run(() -> {
                    for (int id : ids) {
                        if (id > 0 && whole) {
                            records.set(id, WRITTEN, records.get(id, WRITTEN) | written);
                            table.markReady(id);
                        } else if (id > 0) {
                            table.drop(id);
                            table.release(id);
                        }
                    }
                });
                return;
            } catch (OutOfMemoryError e) {
                Retry.pauseOrThrow(startNanos, e);
            }
        }
    }

    /** Makes entries the first to be evicted, and keeps them out of the lower tiers if they are not there yet. */
    public void demote(List<Entry> entries) {
        table.run(() -> entries.forEach(entry -> {
            int id = table.index.find(entry.key());
            if (id != 0) {
                table.order.makeOldest(id, table.slab(id).entryBytes);
                records.set(id, WRITTEN, ALL_TIERS);
            }
        }));
    }

    /**
     * Drops entries, and lends the caller those that there were, so that it can wait until it {@link
     * #isOnlyBorrower}.
     */
    public int[] remove(List<Entry> entries) {
        return table.call(() -> {
            IntStream.Builder removed = IntStream.builder();
            for (Entry entry : entries) {
                int id = table.index.find(entry.key());
                if (id != 0) {
                    table.lend(id);
                    table.drop(id);
                    removed.add(id);
                }
            }
            return removed.build().toArray();
        });
    }

    public boolean isOnlyBorrower(int[] ids) {
        return table.call(() -> IntStream.of(ids).allMatch(id -> records.get(id, LOANS) == 1));
    }

    /**
     * Lends those of these entries that are ready, up to a total size. A number that the caller does not hold may
     * have come to mean another entry.
     *
     * @param tier if not 0, the bit of a tier: only entries that it has not been given are lent, and they are marked
     *     as given
     */
    public List<Loan> lend(int[] ids, int tier, long maxBytes) {
        return table.call(() -> {
            List<Loan> loans = new ArrayList<>();
            long left = maxBytes;
            for (int id : ids) {
                if (id > 0 && table.isReady(id) && (records.get(id, WRITTEN) & tier) == 0 && left > 0) {
                    records.set(id, WRITTEN, records.get(id, WRITTEN) | tier);
                    table.lend(id);
                    Entry entry = new Entry(
                            records.key(id),
                            table.slab(id).entryBytes,
                            table.tenants.of(id).name,
                            records.span(id),
                            records.get(id, Records.DEPTH));
                    loans.add(new Loan(id, entry, records.get(id, Records.USES), table.place(id)));
                    left -= entry.bytes();
                }
            }
            return loans;
        });
    }

    /**
     * Ends a loan.
     *
     * @param failedTier the bit of a tier that was given the entry and did not store it; otherwise 0
     */
    public void giveBack(int id, int failedTier) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                table.run(() -> {
                    records.set(id, WRITTEN, records.get(id, WRITTEN) & ~failedTier);
                    table.giveBack(id);
                });
                return;
            } catch (OutOfMemoryError e) {
                Retry.pauseOrThrow(startNanos, e);
            }
        }
    }

    /** The numbers of the ready entries, those that would stay longest first. */
    public int[] mostValuableFirst() {
        int end = table.call(records::end);
        LongStream.Builder ranked = LongStream.builder();
        int stepIds = 4096;
        for (int from = 1; from < end; from += stepIds) {
            IntStream some = IntStream.range(from, Math.min(end, from + stepIds));
            table.run(() ->
                    some.filter(table::isReady).forEach(id -> ranked.add(((long) ~table.order.worth(id) << 32) | id)));
        }
        return ranked.build().sorted().mapToInt(entry -> (int) entry).toArray();
    }

    public void addFigures(Map<String, Long> figures) {
        table.run(() -> {
            figures.put("entries", (long) table.readyEntries);
            figures.put("fillingEntries", (long) table.fillingEntries);
            figures.put("heldEntries", (long) table.heldEntries);
            figures.put("memoryBytes", table.bytes);
            figures.put("memoryBudgetBytes", table.budgetBytes);
            figures.put("allocatedBytes", table.slabs.allocatedBytes());
            figures.put("evictedEntriesTotal", table.evictedEntries);
            table.tenants.all().stream().filter(tenant -> tenant.bytes > 0).forEach(tenant -> {
                figures.put("tenantBytes:" + tenant.name, tenant.bytes);
                figures.put("tenantHeldBytes:" + tenant.name, tenant.heldBytes);
            });
        });
    }

    /** Starts to free the pools, which fails the grants on them. */
    public void close() {
        table.call(table.slabs::all).forEach(slab -> slab.pool.retire());
    }
}
