package io.kvbridge.kv;

import io.kvbridge.ConflictException;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.View;
import io.kvbridge.kv.internal.Group;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Takes one request's slots: all that the prompt needs or none, and as much of a cached prefix as it can be sure of. */
final class Reservation {
    private final KvCache cache;
    private final List<Group> groups;
    private final int tokens;
    /** Closed again unless the slots take them over. */
    private final List<Lease> held = new ArrayList<>();

    private final List<Lease> own = new ArrayList<>();
    private final List<Integer> firstOwn = new ArrayList<>();
    private final Map<Pool, BitSet> taken = new HashMap<>();
    private final List<Operation> restores = new ArrayList<>();
    private @Nullable Lease shared;
    private @Nullable Lease checkpoint;

    Reservation(KvCache cache, int tokens) {
        this.cache = cache;
        this.tokens = Checks.tokens(tokens);
        groups = cache.shape.groups();
    }

    /** @param fromFirstToken whether a window's table also has entries for the blocks before the window */
    Slots claim(List<int[]> tables, boolean fromFirstToken) {
        if (tables.size() != groups.size()) {
            throw new IllegalArgumentException(
                    "the cache has " + groups.size() + " groups, but got " + tables.size() + " block tables");
        }
        try {
            for (Group group : groups) {
                int index = own.size();
                int first = firstKeptBlock(group);
                int start = fromFirstToken ? first : 0;
                int end = start + group.blocks(tokens) - first;
                if (tables.get(index).length < end) {
                    throw new IllegalArgumentException(tokens + " tokens take " + end + " blocks in group " + index
                            + " (" + group + "), but " + tables.get(index).length + " were named");
                }
                int[] ids = Arrays.copyOfRange(tables.get(index), start, end);
                Pool pool = cache.memories.get(index).pool();
                cache.loading.refuseAny(pool, ids);
                Lease lease = pool.claim(ids);
                hold(lease).ifPresent(block -> {
                    throw new IllegalArgumentException("block " + block + " is in two groups that share their memory");
                });
                own.add(lease);
                firstOwn.add(first);
            }
            return handOver(0);
        } finally {
            held.forEach(Lease::close);
        }
    }

    Optional<Slots> make(CachedPrefix prefix) {
        List<LayerKind> kinds = cache.shard().kinds();
        try {
            int span = kinds.contains(LayerKind.FULL)
                    ? groups.get(cache.groupOf(LayerKind.FULL)).paging().span()
                    : Integer.MAX_VALUE;
            // Decode goes on to write to a partly filled block, so that one cannot be shared.
            int wholeBlocks = tokens / span;
            int resident = share(Arrays.copyOf(prefix.resident, Math.min(prefix.resident.length, wholeBlocks)));
            for (LayerKind kind : kinds) {
                Group group = groups.get(own.size());
                int first = kind == LayerKind.FULL ? resident : firstKeptBlock(group);
                Optional<Lease> fresh = take(kind, group.blocks(tokens) - first);
                if (fresh.isEmpty()) {
                    return Optional.empty();
                }
                own.add(fresh.get());
                firstOwn.add(first);
            }
            // Stored blocks continue the resident ones, so they are no use after a gap.
            int restored = resident == prefix.resident.length ? restore(prefix, wholeBlocks - resident) : 0;
            return Optional.of(handOver((resident + restored) * span));
        } finally {
            restores.forEach(Operation::cancel);
            held.forEach(Lease::close);
        }
    }

    private int firstKeptBlock(Group group) {
        return group.blockOf(group.firstKept(tokens));
    }

    /** Holds as many of the first blocks as can be trusted, and returns how many. */
    private int share(int[] blocks) {
        int trusted = 0;
        int refused = firstUnfinished(blocks) + 1;
        for (int count = refused - 1; count > trusted; count = (trusted + refused) / 2) {
            try {
                Lease longer = cache.pool(LayerKind.FULL).claim(Arrays.copyOf(blocks, count));
                held.forEach(Lease::close);
                held.clear();
                taken.clear();
                shared = holdFresh(longer);
                trusted = count;
            } catch (ConflictException quarantined) {
                refused = count;
            }
        }
        return trusted;
    }

    /** A block that is still being filled may never be, if the request that fills it is cancelled. */
    private int firstUnfinished(int[] blocks) {
        for (int position = 0; position < blocks.length; position++) {
            Pool pool = cache.pool(LayerKind.FULL);
            if (cache.loading.includes(pool, blocks[position]) || pool.beingWritten(blocks[position])) {
                return position;
            }
        }
        return blocks.length;
    }

    private Optional<Lease> take(LayerKind kind, int blocks) {
        if (blocks == 0) {
            return Optional.of(holdFresh(cache.pool(kind).claim()));
        }
        return cache.take(kind, blocks).map(lease -> {
            holdFresh(lease);
            if (!lease.pool().equals(cache.pool(kind)) || lease.blocks().length != blocks) {
                throw new IllegalStateException(
                        "the allocator was asked for " + blocks + " blocks of the " + kind + " pool, and gave others");
            }
            return lease;
        });
    }

    private Lease holdFresh(Lease lease) {
        hold(lease).ifPresent(block -> {
            throw new IllegalStateException("the allocator gave block " + block + ", which this request has already");
        });
        return lease;
    }

    /**
     * Returns a block of the lease that the request has already, if any. The bridge refuses two writes at once, but not
     * one after the other, so a slot that is given twice must be caught here.
     */
    private OptionalInt hold(Lease lease) {
        held.add(lease);
        BitSet used = taken.computeIfAbsent(lease.pool(), _ -> new BitSet());
        for (int block : lease.blocks()) {
            if (used.get(block)) {
                return OptionalInt.of(block);
            }
            used.set(block);
        }
        return OptionalInt.empty();
    }

    /** Starts to copy stored blocks to the first of the request's own, and returns how many. */
    private int restore(CachedPrefix prefix, int room) {
        View stored = prefix.stored;
        if (stored == null || Math.min(room, stored.blockCount()) == 0) {
            return 0;
        }
        int count = Math.min(room, stored.blockCount());
        try {
            if (prefix.checkpoint != null) {
                // A checkpoint belongs to the end of the stored blocks, and to no earlier token.
                Optional<Lease> slot = count == stored.blockCount() ? take(LayerKind.RECURRENT, 1) : Optional.empty();
                if (slot.isEmpty()) {
                    return 0;
                }
                checkpoint = slot.get();
                restores.add(cache.bridge.copy(Options.defaults(), prefix.checkpoint, checkpoint.view()));
            }
            View target = own.get(cache.groupOf(LayerKind.FULL)).view().blockRange(0, count);
            restores.add(cache.bridge.copy(Options.defaults(), stored.blockRange(0, count), target));
            return count;
        } catch (ConflictException storedBytesAreBeingWritten) {
            restores.forEach(Operation::cancel);
            restores.clear();
            if (checkpoint != null) {
                checkpoint.close();
                checkpoint = null;
            }
            return 0;
        }
    }

    private Slots handOver(int skippedTokens) {
        Holds holds = new Holds(own, firstOwn, shared, checkpoint, held, restores);
        held.clear();
        restores.clear();
        return new Slots(cache, tokens, holds, skippedTokens);
    }
}
