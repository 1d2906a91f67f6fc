package io.kvbridge.store.internal.memory;

import static io.kvbridge.store.internal.memory.Records.LISTED;
import static io.kvbridge.store.internal.memory.Records.NEWER;
import static io.kvbridge.store.internal.memory.Records.OLDER;
import static io.kvbridge.store.internal.memory.Records.USES;

import java.util.List;

/**
 * Which entry to evict: the one with the least time of last use plus a bonus for its uses. Each tenant has a
 * list for each level of uses, oldest first, so the choice is among their first entries.
 *
 * <p>An entry that is in use or has children cannot go. It leaves its list when it reaches the front, and
 * returns once it can.
 *
 * <p>Time is counted in bytes that enter the memory.
 */
final class EvictionOrder {
    /** Hits move the clock too, though more slowly, so that it still runs when nothing misses. */
    private static final int HIT_SLOWNESS = 8;

    /**
     * An entry that returns to its list is nearly always the oldest there, so the search for its place is short.
     */
    private static final int MAX_SEARCH = 16;

    /** The last use of an entry that is to go before all others. */
    private static final long NEVER = Long.MIN_VALUE / 2;

    private final Records records;
    private final Tenants tenants;
    private final BonusTuner tuner;
    private final History history = new History();
    private final long tickBytes;
    private long clock;

    EvictionOrder(Records records, Tenants tenants, long memoryBytes) {
        this.records = records;
        this.tenants = tenants;
        tuner = new BonusTuner(memoryBytes);
        tickBytes = Math.ceilDiv(memoryBytes, BonusTuner.TICKS_PER_MEMORY);
    }

    /**
     * Lists a new entry.
     *
     * @param leastUses what another node had counted, if it comes from one
     */
    void add(int id, long bytes, int leastUses) {
        long past = history.take(records.key(id));
        if (past != 0) {
            tuner.remove(tick() - History.age(past, tick()), BonusTuner.level(History.uses(past)), bytes, true);
        }
        clock += bytes;
        listAsNewest(id, bytes, Math.max(leastUses, History.uses(past) + 1));
    }

    /**
     * Makes an entry the newest.
     *
     * @param counts whether this is a use, and not just the later part of one
     * @return whether a good part of the memory has been replaced since its last use, or at most a few times in that
     *     while
     */
    boolean touch(int id, long bytes, boolean counts) {
        long before = records.lastUse(id);
        tuner.remove(before / tickBytes, level(id), bytes, counts);
        unlist(id);
        clock += counts ? Math.ceilDiv(bytes, HIT_SLOWNESS) : 0;
        listAsNewest(id, bytes, records.get(id, USES) + (counts ? 1 : 0));
        long period = tickBytes * (BonusTuner.TICKS_PER_MEMORY / 4);
        return before / period != clock / period;
    }

    private void listAsNewest(int id, long bytes, int uses) {
        tuner.advanceTo(tick());
        records.set(id, USES, Math.min(uses, History.MAX_USES));
        records.setLastUse(id, clock);
        tuner.add(level(id), bytes);
        link(id, tenants.of(id).newest[level(id)], 0);
    }

    void makeOldest(int id, long bytes) {
        tuner.remove(records.lastUse(id) / tickBytes, level(id), bytes, false);
        unlist(id);
        records.set(id, USES, 1);
        records.setLastUse(id, NEVER);
        link(id, 0, tenants.of(id).oldest[0]);
    }

    /** Lists an entry again, if it left its list and can now be evicted. */
    void reconsider(int id) {
        if (records.get(id, LISTED) == 1 || !evictable(id)) {
            return;
        }
        Tenants.Tenant tenant = tenants.of(id);
        int older = tenant.newest[level(id)];
        int newer = 0;
        if (older != 0 && records.lastUse(older) > records.lastUse(id)) {
            older = 0;
            newer = tenant.oldest[level(id)];
            for (int steps = 0; steps < MAX_SEARCH && records.lastUse(newer) < records.lastUse(id); steps++) {
                older = newer;
                newer = records.get(newer, NEWER);
            }
        }
        link(id, older, newer);
    }

    private boolean evictable(int id) {
        return !records.inUse(id) && !records.hasChildren(id);
    }

    /** The entry of these tenants that should go next; 0 if none can. */
    int victim(List<Tenants.Tenant> among) {
        int victim = 0;
        long lowest = Long.MAX_VALUE;
        for (Tenants.Tenant tenant : among) {
            for (int level = 0; level < BonusTuner.LEVELS && tenant.bytes > 0; level++) {
                while (tenant.oldest[level] != 0 && !evictable(tenant.oldest[level])) {
                    unlist(tenant.oldest[level]);
                }
                int id = tenant.oldest[level];
                if (id != 0 && rank(id) < lowest) {
                    victim = id;
                    lowest = rank(id);
                }
            }
        }
        return victim;
    }

    private long rank(int id) {
        return records.lastUse(id) + tuner.bonusTicks(level(id)) * tickBytes;
    }

    /** Higher for an entry that would stay longer. */
    int worth(int id) {
        return Math.clamp((rank(id) - clock) / tickBytes, Integer.MIN_VALUE, Integer.MAX_VALUE);
    }

    /** Remembers the uses of an entry that is being evicted from among so many. */
    void remember(int id, int entries) {
        if (records.lastUse(id) != NEVER) {
            history.add(records.key(id), records.get(id, USES), records.lastUse(id) / tickBytes, tick(), entries);
        }
    }

    void unlist(int id) {
        if (records.get(id, LISTED) == 1) {
            join(id, records.get(id, OLDER), records.get(id, NEWER));
            records.set(id, LISTED, 0);
        }
    }

    private void link(int id, int older, int newer) {
        join(id, older, id);
        join(id, id, newer);
        records.set(id, LISTED, 1);
    }

    /** Makes two entries neighbours in the list that {@code member} belongs to. */
    private void join(int member, int older, int newer) {
        if (older == 0) {
            tenants.of(member).oldest[level(member)] = newer;
        } else {
            records.set(older, NEWER, newer);
        }
        if (newer == 0) {
            tenants.of(member).newest[level(member)] = older;
        } else {
            records.set(newer, OLDER, older);
        }
    }

    private int level(int id) {
        return BonusTuner.level(records.get(id, USES));
    }

    private long tick() {
        return clock / tickBytes;
    }
}
