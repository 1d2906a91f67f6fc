package io.kvbridge.kv;

import io.kvbridge.ConflictException;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Takes one request's slots: all that the prompt needs or none, and as much of a cached prefix as it can be sure of. */
final class Reservation {
    private final KvCache cache;
    private final Shard shard;
    private final int tokens;
    /** Closed again unless the slots take them over. */
    private final List<Lease> held = new ArrayList<>();

    private final Map<LayerKind, Lease> own = new HashMap<>();
    private final Map<LayerKind, BitSet> taken = new HashMap<>();
    private final List<Operation> restores = new ArrayList<>();
    private @Nullable Lease shared;
    private @Nullable Lease checkpoint;

    Reservation(KvCache cache, int tokens) {
        if (tokens < 1) {
            throw new IllegalArgumentException("a prompt needs at least one token, but has " + tokens);
        }
        this.cache = cache;
        this.tokens = tokens;
        shard = cache.shard();
    }

    Slots claim(Map<LayerKind, int[]> blocks) {
        try {
            for (LayerKind kind : shard.kinds()) {
                int[] ids = blocks.getOrDefault(kind, new int[0]);
                if (ids.length != needed(kind)) {
                    throw new IllegalArgumentException(tokens + " tokens take " + needed(kind) + " blocks of " + kind
                            + " layers, but " + ids.length + " were named");
                }
                own.put(kind, hold(kind, cache.pool(kind).claim(ids)));
            }
            return handOver(0);
        } finally {
            held.forEach(Lease::close);
        }
    }

    Optional<Slots> make(CachedPrefix prefix) {
        try {
            // Decode goes on to write to a partly filled block, so that one cannot be shared.
            int wholeBlocks = shard.kinds().contains(LayerKind.FULL)
                    ? tokens / shard.layout().blockTokens()
                    : 0;
            int resident = share(Arrays.copyOf(prefix.resident, Math.min(prefix.resident.length, wholeBlocks)));
            for (LayerKind kind : shard.kinds()) {
                Optional<Lease> fresh = take(kind, needed(kind) - (kind == LayerKind.FULL ? resident : 0));
                if (fresh.isEmpty()) {
                    return Optional.empty();
                }
                own.put(kind, fresh.get());
            }
            // Stored blocks continue the resident ones, so they are no use after a gap.
            int restored = resident == prefix.resident.length ? restore(prefix, wholeBlocks - resident) : 0;
            return Optional.of(handOver(resident + restored));
        } finally {
            restores.forEach(Operation::cancel);
            held.forEach(Lease::close);
        }
    }

    private int needed(LayerKind kind) {
        return shard.layout().blocks(kind, tokens);
    }

    /** Holds as many of the first blocks as can be trusted, and returns how many. */
    private int share(int[] blocks) {
        int trusted = 0;
        int refused = blocks.length + 1;
        for (int count = blocks.length; count > trusted; count = (trusted + refused) / 2) {
            try {
                Lease longer = cache.pool(LayerKind.FULL).claim(Arrays.copyOf(blocks, count));
                held.forEach(Lease::close);
                held.clear();
                taken.clear();
                shared = hold(LayerKind.FULL, longer);
                trusted = count;
            } catch (ConflictException quarantinedOrBeingWritten) {
                refused = count;
            }
        }
        return trusted;
    }

    private Optional<Lease> take(LayerKind kind, int blocks) {
        if (blocks == 0) {
            return Optional.of(hold(kind, cache.pool(kind).claim()));
        }
        return cache.allocator.take(kind, blocks).map(lease -> {
            hold(kind, lease);
            if (!lease.pool().equals(cache.pool(kind)) || lease.blocks().length != blocks) {
                throw new IllegalStateException(
                        "the allocator was asked for " + blocks + " blocks of the " + kind + " pool, and gave others");
            }
            return lease;
        });
    }

    /** The ledger refuses two writes at once, but not one after the other, so a slot given twice is caught here. */
    private Lease hold(LayerKind kind, Lease lease) {
        held.add(lease);
        BitSet used = taken.computeIfAbsent(kind, _ -> new BitSet());
        for (int block : lease.blocks()) {
            if (used.get(block)) {
                throw new IllegalStateException("the allocator gave block " + block + " of the " + kind
                        + " pool, which this request has already");
            }
            used.set(block);
        }
        return lease;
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
            View target = Objects.requireNonNull(own.get(LayerKind.FULL)).view().blockRange(0, count);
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

    private Slots handOver(int skippedBlocks) {
        var holds = new Slots.Holds(Map.copyOf(own), shared, checkpoint, List.copyOf(held), List.copyOf(restores));
        held.clear();
        restores.clear();
        return new Slots(cache, tokens, holds, skippedBlocks, null);
    }
}
