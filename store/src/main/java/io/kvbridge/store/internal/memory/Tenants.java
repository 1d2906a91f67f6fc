package io.kvbridge.store.internal.memory;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The tenants that have entries on a node, and their limits. */
public final class Tenants {
    static final int MAX_TENANTS = 1024;

    /** What one tenant may keep in memory, and hold of that at once. */
    public record Limit(long quotaBytes, long holdBytes) {
        public Limit {
            if (quotaBytes < 0 || holdBytes < 0) {
                throw new IllegalArgumentException(
                        "a tenant's limits cannot be negative, but are " + quotaBytes + " and " + holdBytes + " bytes");
            }
        }
    }

    /** The limits of some tenants by name, and of each other one. */
    public record Limits(Map<String, Limit> named, Limit others) {
        public static final Limits NONE = new Limits(Map.of(), new Limit(Long.MAX_VALUE, Long.MAX_VALUE));

        public Limits with(String name, Limit limit) {
            Map<String, Limit> more = new HashMap<>(named);
            more.put(name, limit);
            return new Limits(Map.copyOf(more), others);
        }

        public Limits otherwise(Limit limit) {
            return new Limits(named, limit);
        }
    }

    static final class Tenant {
        final String name;
        final int number;
        final Limit limit;

        /** The ends of its {@link EvictionOrder} lists, by level. */
        final int[] oldest = new int[BonusTuner.LEVELS];

        final int[] newest = new int[BonusTuner.LEVELS];
        long bytes;
        long heldBytes;

        Tenant(String name, int number, Limit limit) {
            this.name = name;
            this.number = number;
            this.limit = limit;
        }

        boolean mayHold(long more) {
            return heldBytes + more <= limit.holdBytes;
        }
    }

    private final Records records;
    private final Limits limits;
    private final List<Tenant> byNumber = new ArrayList<>();
    private final Map<String, Tenant> byName = new HashMap<>();

    Tenants(Records records, Limits limits) {
        this.records = records;
        this.limits = limits;
    }

    Tenant of(int id) {
        return byNumber.get(records.get(id, Records.TENANT));
    }

    List<Tenant> all() {
        return byNumber;
    }

    /** Finds or adds a tenant, in place of one that has no entries if there is such. It is null past the limit. */
    @Nullable
    Tenant named(String name) {
        Tenant known = byName.get(name);
        if (known != null) {
            return known;
        }
        int number = byNumber.stream()
                .filter(tenant -> tenant.bytes == 0)
                .mapToInt(tenant -> tenant.number)
                .findFirst()
                .orElse(byNumber.size());
        if (number == MAX_TENANTS) {
            return null;
        }
        Tenant tenant = new Tenant(name, number, limits.named.getOrDefault(name, limits.others));
        if (number == byNumber.size()) {
            byNumber.add(tenant);
        } else {
            byName.remove(byNumber.set(number, tenant).name);
        }
        byName.put(name, tenant);
        return tenant;
    }
}
