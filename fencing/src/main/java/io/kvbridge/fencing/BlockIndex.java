package io.kvbridge.fencing;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Which entries touch each block. A query costs time for its own blocks and for the entries that it finds, whatever the
 * size of the pool. Entries seldom share a block, so each kind of record is made only when it is first needed:
 *
 * <ol>
 *   <li>A lone entry is not recorded at all.
 *   <li>Entries that share no block are marked in a bitmap, which fits the CPU's cache even for millions of blocks.
 *   <li>Once a query meets a marked block, the entries are filed in a table by block.
 * </ol>
 *
 * @param <E> the entries
 */
final class BlockIndex<E extends BlockIndex.Entry> {
    private static final int PAGE_SHIFT = 10;
    private static final int PAGE_MASK = (1 << PAGE_SHIFT) - 1;

    /** Something that touches a fixed list of blocks. */
    abstract static class Entry {
        final Indices blocks;
        private boolean filed;
        private long foundInPass;

        Entry(Indices blocks) {
            this.blocks = blocks;
        }

        /** True only if no other entry touches any of its blocks. False says nothing. */
        final boolean sharesNoBlock() {
            return !filed;
        }
    }

    /**
     * The entries on one block. Blocks with the same entries share one, so nothing is allocated for each block.
     */
    private static final class Sharers {
        final Set<Entry> entries;

        /** How many blocks have it, and how many of those the pass {@link #seenInPass} changes. */
        int blocks;

        int changedBlocks;
        long seenInPass;

        /** What takes its place in the blocks that the pass {@link #seenInPass} changes. */
        @Nullable
        Sharers replacement;

        Sharers(Set<Entry> entries) {
            this.entries = new LinkedHashSet<>(entries);
        }

        /** It is copied only if other blocks keep it, so joining a prefix that thousands share costs no more. */
        Sharers ofChangedBlocks() {
            if (changedBlocks == blocks) {
                return this;
            }
            Sharers copy = new Sharers(entries);
            copy.blocks = changedBlocks;
            blocks -= changedBlocks;
            return copy;
        }
    }

    private final long[] marks;
    private final @Nullable Sharers[] @Nullable [] pages;
    private final Set<Entry> markedOnly = new LinkedHashSet<>();
    private @Nullable Entry lone;
    private int size;
    private long pass;
    private @Nullable Indices lastQuery;
    private List<E> lastAnswer = List.of();

    BlockIndex(int blocks) {
        marks = new long[Math.ceilDiv(blocks, Long.SIZE)];
        pages = new Sharers[(blocks >>> PAGE_SHIFT) + 1][];
    }

    void add(E entry) {
        forgetLastQuery();
        if (size++ == 0) {
            lone = entry;
            return;
        }
        if (anyMarked(entry.blocks)) {
            fileAll();
            file(entry);
        } else {
            markedOnly.add(entry);
        }
        mark(entry.blocks);
    }

    void remove(Entry entry) {
        forgetLastQuery();
        size--;
        if (entry.equals(lone)) {
            lone = null;
        } else if (entry.filed) {
            unfile(entry);
        } else {
            Invariant.check(markedOnly.remove(entry), "only what was added is removed");
            for (int i = 0; i < entry.blocks.size(); i++) {
                unmark(entry.blocks.get(i));
            }
        }
    }

    /** The entries that touch any of the blocks. The caller must not change the list. */
    List<E> touching(Indices blocks) {
        if (!blocks.equals(lastQuery)) {
            lastAnswer = anyMarked(blocks) ? search(blocks) : List.of();
            lastQuery = blocks;
        }
        return lastAnswer;
    }

    private void forgetLastQuery() {
        lastQuery = null;
        lastAnswer = List.of();
    }

    @SuppressWarnings("unchecked") // only add() brings entries in
    private List<E> search(Indices blocks) {
        fileAll();
        List<E> found = new ArrayList<>();
        pass++;
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            Sharers sharers = isMarked(block) ? page(block)[block & PAGE_MASK] : null;
            if (sharers != null && sharers.seenInPass != pass) {
                sharers.seenInPass = pass;
                for (Entry entry : sharers.entries) {
                    if (entry.foundInPass != pass) {
                        entry.foundInPass = pass;
                        found.add((E) entry);
                    }
                }
            }
        }
        return found;
    }

    private boolean anyMarked(Indices blocks) {
        if (lone != null) {
            mark(lone.blocks);
            markedOnly.add(lone);
            lone = null;
        }
        for (int i = 0; i < blocks.size(); i++) {
            if (isMarked(blocks.get(i))) {
                return true;
            }
        }
        return false;
    }

    private boolean isMarked(int block) {
        return (marks[block >>> 6] & (1L << block)) != 0;
    }

    private void mark(Indices blocks) {
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            marks[block >>> 6] |= 1L << block;
        }
    }

    private void unmark(int block) {
        marks[block >>> 6] &= ~(1L << block);
    }

    private void fileAll() {
        // One at a time, because clear() would walk the set's whole table however few it holds.
        for (Iterator<Entry> each = markedOnly.iterator(); each.hasNext(); each.remove()) {
            file(each.next());
        }
    }

    private void file(Entry entry) {
        entry.filed = true;
        replaceOn(entry.blocks, entries -> entries.add(entry), new Sharers(Set.of(entry)));
    }

    private void unfile(Entry entry) {
        replaceOn(
                entry.blocks,
                entries -> Invariant.check(entries.remove(entry), "a filed entry is on each of its blocks"),
                null);
    }

    /**
     * Changes the sharers of each block, working the change out once for all the blocks that have the same ones.
     */
    private void replaceOn(Indices blocks, Consumer<Set<Entry>> change, @Nullable Sharers whereNone) {
        List<Sharers> replaced = new ArrayList<>();
        pass++;
        for (int i = 0; i < blocks.size(); i++) {
            Sharers before = page(blocks.get(i))[blocks.get(i) & PAGE_MASK];
            if (before == null) {
                Objects.requireNonNull(whereNone).blocks++;
            } else if (before.seenInPass != pass) {
                before.seenInPass = pass;
                before.changedBlocks = 1;
                replaced.add(before);
            } else {
                before.changedBlocks++;
            }
        }
        for (Sharers before : replaced) {
            Sharers after = before.ofChangedBlocks();
            change.accept(after.entries);
            before.replacement = after.entries.isEmpty() ? null : after;
        }
        for (int i = 0; i < blocks.size(); i++) {
            int block = blocks.get(i);
            @Nullable Sharers[] page = page(block);
            Sharers before = page[block & PAGE_MASK];
            Sharers after = before == null ? whereNone : before.replacement;
            page[block & PAGE_MASK] = after;
            if (after == null) {
                unmark(block);
            }
        }
        // Other blocks may still have these, and must not keep a chain of later versions alive.
        replaced.forEach(sharers -> sharers.replacement = null);
    }

    private @Nullable Sharers[] page(int block) {
        @Nullable Sharers[] page = pages[block >>> PAGE_SHIFT];
        if (page == null) {
            page = new Sharers[PAGE_MASK + 1];
            pages[block >>> PAGE_SHIFT] = page;
        }
        return page;
    }
}
