package io.kvbridge.fencing;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds the reads and writes that touch given bytes. Those that name the very same list of blocks, as the layers of one
 * request do, form a group, and only a group's first and last cost time for each block.
 *
 * @param <U> the reads and writes
 */
final class UsageIndex<U extends Usage> {
    private final Map<Indices, Group> groups = new HashMap<>();
    private final BlockIndex<Group> byBlock;
    private int writeCount;

    UsageIndex(int blocks) {
        byBlock = new BlockIndex<>(blocks);
    }

    void add(U usage) {
        Indices blocks = usage.footprint().blocks();
        Group group = groups.get(blocks);
        if (group == null) {
            group = new Group(blocks);
            groups.put(blocks, group);
            byBlock.add(group);
        }
        group.listFor(usage).add(usage);
        writeCount += usage.writes() ? 1 : 0;
    }

    void remove(U usage) {
        Group group = Objects.requireNonNull(groups.get(usage.footprint().blocks()));
        group.listFor(usage).remove(usage);
        writeCount -= usage.writes() ? 1 : 0;
        if (group.reads.usages.isEmpty() && group.writes.usages.isEmpty()) {
            groups.remove(group.blocks);
            byBlock.remove(group);
        }
    }

    /** One that shares a byte with the footprint and passes the test; null if none does. */
    @Nullable
    U findOverlap(Footprint footprint, boolean readsToo, Predicate<U> test) {
        for (Group group : groupsOn(footprint.blocks(), readsToo)) {
            U found = group.writes.findOverlap(footprint, test);
            if (found == null && readsToo) {
                found = group.reads.findOverlap(footprint, test);
            }
            if (found != null) {
                return found;
            }
        }
        return null;
    }

    /** One that touches any of the blocks and passes the test; null if none does. */
    @Nullable
    U findOnBlocks(Indices blocks, boolean readsToo, Predicate<U> test) {
        for (Group group : groupsOn(blocks, readsToo)) {
            U found = group.writes.find(test);
            if (found == null && readsToo) {
                found = group.reads.find(test);
            }
            if (found != null) {
                return found;
            }
        }
        return null;
    }

    private List<Group> groupsOn(Indices blocks, boolean readsToo) {
        if (blocks.size() == 0 || (readsToo ? groups.isEmpty() : writeCount == 0)) {
            return List.of();
        }
        Group same = groups.get(blocks);
        return same != null && same.sharesNoBlock() ? List.of(same) : byBlock.touching(blocks);
    }

    private final class Group extends BlockIndex.Entry {
        final UsageList reads = new UsageList();
        final UsageList writes = new UsageList();

        Group(Indices blocks) {
            super(blocks);
        }

        UsageList listFor(U usage) {
            return usage.writes() ? writes : reads;
        }
    }

    /** A group's reads, or its writes. */
    private final class UsageList {
        /** A shorter list is searched faster than its planes are noted. */
        private static final int LONG_LIST = 8;

        final List<U> usages = new ArrayList<>(1);

        /** Of a long list, every plane that it has touched since it was last empty. */
        private @Nullable BitSet planes;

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
