package io.kvbridge.fencing;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds the reads and writes that touch given bytes. Those that name the very same list of blocks, as the layers of one
 * request do, form a group, and only a group's first and last cost time for each block.
 *
 * @param <U> the reads and writes
 */
final class UsageIndex<U extends Usage> {
    // They are kept apart, so that a new read never has to look at the other readers of a shared prefix.
    private final Groups reads;
    private final Groups writes;

    UsageIndex(int blocks) {
        reads = new Groups(blocks);
        writes = new Groups(blocks);
    }

    void add(U usage) {
        (usage.writes() ? writes : reads).add(usage);
    }

    void remove(U usage) {
        (usage.writes() ? writes : reads).remove(usage);
    }

    /** One that shares a byte with the footprint and passes the test; null if none does. */
    @Nullable
    U findOverlap(Footprint footprint, boolean readsToo, Predicate<U> test) {
        return find(footprint.blocks(), readsToo, group -> group.findOverlap(footprint, test));
    }

    /** One that touches any of the blocks and passes the test; null if none does. */
    @Nullable
    U findOnBlocks(Indices blocks, boolean readsToo, Predicate<U> test) {
        return find(blocks, readsToo, group -> group.find(test));
    }

    private @Nullable U find(Indices blocks, boolean readsToo, Function<Group, @Nullable U> search) {
        U found = writes.find(blocks, search);
        return found == null && readsToo ? reads.find(blocks, search) : found;
    }

    /** All the reads, or all the writes. */
    private final class Groups {
        private final Map<Indices, Group> byList = new HashMap<>();
        private final BlockIndex<Group> byBlock;

        Groups(int blocks) {
            byBlock = new BlockIndex<>(blocks);
        }

        void add(U usage) {
            Indices blocks = usage.footprint().blocks();
            Group group = byList.get(blocks);
            if (group == null) {
                group = new Group(blocks);
                byList.put(blocks, group);
                byBlock.add(group);
            }
            group.add(usage);
        }

        void remove(U usage) {
            Group group = Objects.requireNonNull(byList.get(usage.footprint().blocks()));
            group.remove(usage);
            if (group.usages.isEmpty()) {
                byList.remove(group.blocks);
                byBlock.remove(group);
            }
        }

        @Nullable
        U find(Indices blocks, Function<Group, @Nullable U> search) {
            if (blocks.size() == 0 || byList.isEmpty()) {
                return null;
            }
            Group same = byList.get(blocks);
            for (Group group : same != null && same.sharesNoBlock() ? List.of(same) : byBlock.touching(blocks)) {
                U found = search.apply(group);
                if (found != null) {
                    return found;
                }
            }
            return null;
        }
    }

    private final class Group extends BlockIndex.Entry {
        /** A shorter list is searched faster than its planes are noted. */
        private static final int LONG_LIST = 8;

        final List<U> usages = new ArrayList<>(1);

        /** Of a long list, every plane that it has touched since it was last empty. */
        private @Nullable BitSet planes;

        Group(Indices blocks) {
            super(blocks);
        }

        void add(U usage) {
            usage.slot = usages.size();
            usages.add(usage);
            if (planes != null) {
                usage.footprint().planes().addTo(planes);
            } else if (usages.size() == LONG_LIST) {
                BitSet touched = new BitSet();
                usages.forEach(each -> each.footprint().planes().addTo(touched));
                planes = touched;
            }
        }

        void remove(U usage) {
            Invariant.check(usage.equals(usages.get(usage.slot)), "only what was recorded is removed");
            U last = usages.removeLast();
            if (usage.slot < usages.size()) {
                last.slot = usage.slot;
                usages.set(usage.slot, last);
            } else if (usages.isEmpty()) {
                planes = null;
            }
        }

        @Nullable
        U findOverlap(Footprint footprint, Predicate<U> test) {
            if (usages.isEmpty() || (planes != null && !footprint.planes().anyIn(planes))) {
                return null;
            }
            Predicate<Footprint> overlaps = footprint.overlapWithinBlock();
            return find(other -> overlaps.test(other.footprint()) && test.test(other));
        }

        @Nullable
        U find(Predicate<U> test) {
            for (U usage : usages) {
                if (test.test(usage)) {
                    return usage;
                }
            }
            return null;
        }
    }
}
