package io.kvbridge.store;

import io.kvbridge.store.internal.key.KeyMaker;
import io.kvbridge.store.internal.memory.Tenants;
import io.kvbridge.store.spi.TierDriver;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How a node starts. Immutable: each method returns a changed copy. */
public final class NodeSettings {
    final long memoryBytes;
    final List<Tier> tiers;
    final Tenants.Limits limits;
    final @Nullable Members members;

    private NodeSettings(long memoryBytes, List<Tier> tiers, Tenants.Limits limits, @Nullable Members members) {
        this.memoryBytes = memoryBytes;
        this.tiers = tiers;
        this.limits = limits;
        this.members = members;
    }

    /**
     * A node that keeps this many bytes of entries in memory, whatever their sizes. It takes the memory as it fills.
     */
    public static NodeSettings memory(long bytes) {
        if (bytes < 1 || bytes > 1L << 46) {
            throw new IllegalArgumentException("a node's memory must be from 1 byte to 64 TiB, but is " + bytes);
        }
        return new NodeSettings(bytes, List.of(), Tenants.Limits.NONE, null);
    }

    /** Adds a tier below those so far. There is at most one of each kind. */
    public NodeSettings tier(Tier tier) {
        if (!(tier instanceof TierDriver)
                || tiers.stream().anyMatch(other -> other.name().equals(tier.name()))) {
            throw new IllegalArgumentException(
                    "a node takes one tier of each of kvbridge's kinds, so not this '" + tier.name() + "'");
        }
        return new NodeSettings(
                memoryBytes, Stream.concat(tiers.stream(), Stream.of(tier)).toList(), limits, members);
    }

    /**
     * Limits one tenant's use of this node's memory.
     *
     * @param quotaBytes past this, the tenant's new entries evict its own
     * @param holdBytes the most that its look-ups, gets and puts may hold at once; past this they miss
     */
    public NodeSettings tenant(String name, long quotaBytes, long holdBytes) {
        return new NodeSettings(
                memoryBytes,
                tiers,
                limits.with(KeyMaker.tenant(name), new Tenants.Limit(quotaBytes, holdBytes)),
                members);
    }

    /** The limits of each tenant that {@link #tenant} does not name. By default they have none. */
    public NodeSettings otherTenants(long quotaBytes, long holdBytes) {
        return new NodeSettings(
                memoryBytes, tiers, limits.otherwise(new Tenants.Limit(quotaBytes, holdBytes)), members);
    }

    /**
     * The store that the node belongs to. It joins with its memory as its weight, and drains to the others. The
     * caller closes the members.
     */
    public NodeSettings members(Members members) {
        return new NodeSettings(memoryBytes, tiers, limits, members);
    }
}
