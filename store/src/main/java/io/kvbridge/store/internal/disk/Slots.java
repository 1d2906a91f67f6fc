package io.kvbridge.store.internal.disk;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import io.kvbridge.store.spi.Key;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What lies where in one folder, and which slot is written next. It does no I/O, so a hung disk never holds its
 * lock.
 *
 * <p>Segments grow until the budget is used. From then on the oldest is swept: its slots are written again in
 * order, but for those whose entry was used since the last sweep. A slot is never given to a writer while it is
 * being read.
 */
final class Slots {
    /** A change of the entries' size evicts a whole segment at a time, which is this part of the budget. */
    private static final int SEGMENTS_IN_BUDGET = 32;

    private final long budgetBytes;
    private final Figures figures;
    private final Index index = new Index();
    private final SequencedSet<Segment> oldestFirst = new LinkedHashSet<>();
    private final Set<Segment> withReusableSlots = new LinkedHashSet<>();
    /** By the entries' size, the segment that is growing or being swept. */
    private final Map<Long, Segment> current = new HashMap<>();

    private long slotBytes;
    private long entries;
    private long entryBytes;

    /** A slot that one reader may use until {@link #endRead}. */
    record Reading(Slot slot, int checksum) {}

    /**
     * A slot that one writer has to itself until {@link #endWrite}.
     *
     * @param victim the entry that is still there, and whose header must be erased first
     * @param fresh whether the file must grow for it
     */
    record Claim(Slot slot, @Nullable Key victim, boolean fresh) {}

    Slots(long budgetBytes, Figures figures) {
        this.budgetBytes = budgetBytes;
        this.figures = figures;
    }

    synchronized boolean has(Entry entry) {
        return readable(entry) != null;
    }

    /** As {@link #has}, and spares the entry from the next sweep. */
    synchronized boolean use(Entry entry) {
        return used(entry) != null;
    }

    /** Retains the segment too. */
    synchronized @Nullable Reading beginRead(Entry entry) {
        Slot slot = used(entry);
        if (slot == null || slot.segment().readers[slot.number()] == Short.MAX_VALUE) {
            return null;
        }
        Reading reading = new Reading(slot, slot.segment().checksums[slot.number()]);
        slot.segment().readers[slot.number()]++;
        slot.segment().retain();
        return reading;
    }

    synchronized void endRead(Slot slot) {
        slot.segment().readers[slot.number()]--;
        offer(slot.segment(), slot.number());
    }

    /**
     * A slot for an entry of this size, with its segment retained; null if a segment must first be made or swept.
     */
    synchronized @Nullable Claim claim(long bytes, boolean mayGrow) {
        for (Segment segment : withReusableSlots) {
            if (segment.entryBytes == bytes) {
                return take(segment, segment.reusable.nextSetBit(0), false);
            }
        }
        Segment segment = current.get(bytes);
        if (segment == null) {
            return null;
        }
        oldestFirst.addLast(segment);
        while (segment.hand < segment.slots) {
            int slot = segment.hand++;
            if (segment.states[slot] == Segment.USED) {
                segment.states[slot] = Segment.FILLED;
            } else if (segment.readers[slot] == 0) {
                return take(segment, slot, false);
            }
        }
        int most = Math.clamp(budgetBytes / SEGMENTS_IN_BUDGET / bytes, 1, Segment.MAX_SLOTS);
        if (!mayGrow || segment.slots >= most || bytes > budgetBytes - slotBytes) {
            current.remove(bytes);
            return null;
        }
        if (segment.slots == segment.states.length) {
            segment.ensureCapacity(Math.min(most, segment.slots * 2 + 16));
        }
        slotBytes += bytes;
        segment.hand++;
        return take(segment, segment.slots++, true);
    }

    /** Gives a claimed slot back, filled or not. */
    synchronized void endWrite(Claim claim) {
        Segment segment = claim.slot().segment();
        segment.readers[claim.slot().number()] = 0;
        // On a full disk, slots that the file could not grow for would otherwise pile up, and fail at every sweep.
        while (claim.fresh() && !segment.gone && segment.slots > 0 && isUnbacked(segment, segment.slots - 1)) {
            segment.slots--;
            slotBytes -= segment.entryBytes;
        }
        segment.hand = Math.min(segment.hand, segment.slots);
    }

    /** Makes an entry visible. Its header is in the table. */
    synchronized void fill(Slot slot, EntryHeader header) {
        Segment segment = slot.segment();
        segment.setKey(slot.number(), header.entry().key());
        segment.checksums[slot.number()] = header.checksum();
        index.link(segment, slot.number());
        segment.states[slot.number()] = Segment.FILLED;
        entries++;
        entryBytes += segment.entryBytes;
    }

    /** Ends a write well, in one step, so that nobody sees the entry and cannot read it. */
    synchronized void publish(Claim claim, EntryHeader header) {
        fill(claim.slot(), header);
        endWrite(claim);
    }

    /** Any slot whose header names this key, even one that is being evicted. */
    synchronized @Nullable Slot locate(Key key) {
        return index.find(key, _ -> true);
    }

    synchronized boolean holds(Slot slot, Key key) {
        Segment segment = slot.segment();
        return segment.states[slot.number()] != Segment.EMPTY && segment.hasKey(slot.number(), key);
    }

    /** Forgets the entry that a slot {@link #holds}. */
    synchronized void empty(Slot slot) {
        unlink(slot.segment(), slot.number());
        offer(slot.segment(), slot.number());
    }

    synchronized boolean hasRoomForSegment(long bytes) {
        return !isFullOfSegments() && bytes <= budgetBytes - slotBytes;
    }

    synchronized boolean isFullOfSegments() {
        return oldestFirst.size() == Index.MAX_SEGMENTS;
    }

    synchronized int segmentCount() {
        return oldestFirst.size();
    }

    synchronized boolean isOverBudget() {
        return slotBytes > budgetBytes;
    }

    /** Adds a segment as the newest. */
    synchronized void add(Segment segment) {
        index.add(segment);
        oldestFirst.addLast(segment);
        slotBytes += segment.slots * segment.entryBytes;
    }

    /** Makes room in memory for a segment's keys, and returns how many slots it has. */
    synchronized int beginLoad(Segment segment) {
        segment.ensureCapacity(segment.slots);
        return segment.slots;
    }

    synchronized void endLoad(Segment segment) {
        for (int slot = 0; slot < segment.slots; slot++) {
            offer(segment, slot);
        }
    }

    /** Has the next entries of its size go to a loaded segment, from its first slot. */
    synchronized void sweep(Segment segment) {
        segment.hand = 0;
        oldestFirst.addLast(segment);
        current.put(segment.entryBytes, segment);
    }

    /** Forgets a segment and all its entries. */
    synchronized void remove(Segment segment, boolean evicted) {
        long before = entries;
        for (int slot = 0; slot < segment.states.length; slot++) {
            if (segment.states[slot] != Segment.EMPTY) {
                unlink(segment, slot);
            }
        }
        figures.add(Count.EVICTED_ENTRIES, evicted ? before - entries : 0);
        segment.gone = true;
        index.remove(segment);
        oldestFirst.remove(segment);
        withReusableSlots.remove(segment);
        current.remove(segment.entryBytes, segment);
        slotBytes -= segment.slots * segment.entryBytes;
    }

    synchronized @Nullable Segment oldest() {
        return oldestFirst.isEmpty() ? null : oldestFirst.getFirst();
    }

    synchronized List<Segment> newestFirst() {
        return List.copyOf(oldestFirst.reversed());
    }

    synchronized int slotsOf(Segment segment) {
        return segment.slots;
    }

    /** The slot after the one that was written last. */
    synchronized int handOf(Segment segment) {
        return segment.hand;
    }

    synchronized void addFiguresTo(Map<String, Long> sums) {
        sums.merge("entries", entries, Long::sum);
        sums.merge("bytes", entryBytes, Long::sum);
        sums.merge("segmentsNow", (long) oldestFirst.size(), Long::sum);
    }

    private @Nullable Slot readable(Entry entry) {
        return index.find(
                entry.key(),
                slot -> slot.segment().entryBytes == entry.bytes()
                        && slot.segment().readers[slot.number()] != Segment.CLAIMED);
    }

    private @Nullable Slot used(Entry entry) {
        Slot slot = readable(entry);
        if (slot != null) {
            slot.segment().states[slot.number()] = Segment.USED;
        }
        return slot;
    }

    private Claim take(Segment segment, int slot, boolean fresh) {
        Claim claim = new Claim(
                new Slot(segment, slot), segment.states[slot] == Segment.EMPTY ? null : segment.key(slot), fresh);
        segment.readers[slot] = Segment.CLAIMED;
        segment.reusable.clear(slot);
        if (segment.reusable.isEmpty()) {
            withReusableSlots.remove(segment);
        }
        segment.retain();
        return claim;
    }

    private void offer(Segment segment, int slot) {
        if (!segment.gone && isIdleAndEmpty(segment, slot)) {
            segment.reusable.set(slot);
            withReusableSlots.add(segment);
        }
    }

    private void unlink(Segment segment, int slot) {
        index.unlink(segment, slot);
        segment.states[slot] = Segment.EMPTY;
        entries--;
        entryBytes -= segment.entryBytes;
    }

    private static boolean isUnbacked(Segment segment, int slot) {
        return isIdleAndEmpty(segment, slot) && !segment.reusable.get(slot);
    }

    private static boolean isIdleAndEmpty(Segment segment, int slot) {
        return segment.states[slot] == Segment.EMPTY && segment.readers[slot] == 0;
    }
}
