package io.kvbridge.store.internal.disk;

import io.kvbridge.store.spi.DiskIo;
import io.kvbridge.store.spi.Key;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Slots for entries of one size: a file of their bytes, and a {@link Table} of their headers. */
final class Segment {
    static final int SLOT_BITS = 16;
    static final int MAX_SLOTS = 1 << SLOT_BITS;

    /** The slot is in no index, and its header on disk is not valid. */
    static final byte EMPTY = 0;
    /** The slot has an entry, which the next sweep evicts. */
    static final byte FILLED = 1;
    /** The slot has an entry that was used since the last sweep, and so outlasts the next. */
    static final byte USED = 2;

    /** In {@link #readers}: a writer has the slot to itself. */
    static final short CLAIMED = -1;

    private static final int KEY_WORDS = 4;

    final SegmentName name;
    final long entryBytes;
    final Table table;

    // Guarded by this segment's monitor, as every use of the table is.
    boolean loaded;
    /** The table may differ from what the device holds. One that an earlier process left may. */
    boolean unsynced = true;
    /** The table may hold a header that the index lacks, so a removal is sure only once the segment is deleted. */
    boolean doubtful;

    // Guarded by the folder's Slots.
    /** Its place in the {@link Index}. */
    int ordinal;
    /** How many slots count against the budget. */
    int slots;
    /** The next slot that a sweep looks at. */
    int hand;
    /** Empty slots that are known to be backed by the device. */
    final BitSet reusable = new BitSet();

    byte[] states = {};
    short[] readers = {};
    int[] checksums = {};
    /** The index's chains. */
    int[] next = {};

    private long[] keys = {};

    /** Set under both locks. */
    volatile boolean gone;

    private volatile DiskIo.@Nullable DataFile data;
    /** The transfers in flight, and one more until the segment is gone. */
    private final AtomicInteger users = new AtomicInteger(1);

    Segment(SegmentName name, Table table, int slots) {
        this.name = name;
        this.entryBytes = name.entryBytes();
        this.table = table;
        this.slots = slots;
    }

    void ensureCapacity(int capacity) {
        if (capacity > states.length) {
            keys = Arrays.copyOf(keys, capacity * KEY_WORDS);
            readers = Arrays.copyOf(readers, capacity);
            checksums = Arrays.copyOf(checksums, capacity);
            next = Arrays.copyOf(next, capacity);
            states = Arrays.copyOf(states, capacity);
        }
    }

    Key key(int slot) {
        int at = slot * KEY_WORDS;
        return new Key(keys[at], keys[at + 1], keys[at + 2], keys[at + 3]);
    }

    boolean hasKey(int slot, Key key) {
        int at = slot * KEY_WORDS;
        return keys[at] == key.word0()
                && keys[at + 1] == key.word1()
                && keys[at + 2] == key.word2()
                && keys[at + 3] == key.word3();
    }

    void setKey(int slot, Key key) {
        int at = slot * KEY_WORDS;
        keys[at] = key.word0();
        keys[at + 1] = key.word1();
        keys[at + 2] = key.word2();
        keys[at + 3] = key.word3();
    }

    void opened(DiskIo.DataFile file) {
        data = file;
    }

    /** Only for a caller that has retained a loaded segment. */
    DiskIo.DataFile data() {
        return Objects.requireNonNull(data);
    }

    void retain() {
        users.incrementAndGet();
    }

    /** The last user closes the file. */
    void release() throws IOException {
        if (users.decrementAndGet() == 0 && data != null) {
            data.close();
        }
    }
}
