package io.kvbridge.store.internal.memory;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.util.Arrays;

/** What a node knows of each entry, in 88 bytes and no object. A record has a number; 0 stands for none. */
final class Records {
    /** Some bits of one of a record's words. */
    record Field(int word, int shift, long mask) {}

    static final Field OLDER = field(6, 0, 32);
    static final Field NEWER = field(6, 32, 32);
    static final Field PARENT = field(7, 0, 32);
    static final Field CHILDREN = field(7, 32, 32);
    static final Field SLOT = field(8, 0, 24);
    static final Field SLAB = field(8, 24, 24);
    static final Field TENANT = field(8, 48, 16);
    static final Field DEPTH = field(9, 0, 32);

    /** How many look-ups, gets, puts and reads from a tier hold the entry. */
    static final Field HOLDS = field(9, 32, 32);

    /** How many of the node's own tasks are reading it. They do not count against its tenant. */
    static final Field LOANS = field(10, 0, 32);

    static final Field USES = field(10, 32, 8);
    static final Field STATE = field(10, 40, 2);
    static final Field LISTED = field(10, 42, 1);

    /** A bit for each lower tier that has been given the entry. */
    static final Field WRITTEN = field(10, 43, 4);

    /** Not in the index. It keeps its memory while it is held or lent, and its record while it has children. */
    static final int GONE = 0;

    static final int FILLING = 1;
    static final int READY = 2;

    private static final int SPAN_WORD = 4;
    private static final int LAST_USE_WORD = 5;
    private static final int WORDS = 11;
    private static final int PAGE_BITS = 12;

    private long[][] pages = new long[16][];
    private int end = 1;
    private int firstFree;

    private static Field field(int word, int shift, int bits) {
        return new Field(word, shift, (1L << bits) - 1);
    }

    /** A record that is zero but for the entry's key, span and depth. */
    int add(Entry entry) {
        int id = firstFree;
        if (id != 0) {
            firstFree = get(id, NEWER);
            set(id, NEWER, 0);
        } else {
            int page = end >>> PAGE_BITS;
            pages = page < pages.length ? pages : Arrays.copyOf(pages, 2 * page);
            pages[page] = pages[page] != null ? pages[page] : new long[WORDS << PAGE_BITS];
            id = end++;
        }
        long[] page = pages[id >>> PAGE_BITS];
        int at = start(id);
        page[at] = entry.key().word0();
        page[at + 1] = entry.key().word1();
        page[at + 2] = entry.key().word2();
        page[at + 3] = entry.key().word3();
        page[at + SPAN_WORD] = entry.span();
        set(id, DEPTH, entry.depth());
        return id;
    }

    void free(int id) {
        Arrays.fill(pages[id >>> PAGE_BITS], start(id), start(id) + WORDS, 0);
        set(id, NEWER, firstFree);
        firstFree = id;
    }

    /** One more than the highest number so far. */
    int end() {
        return end;
    }

    private static int start(int id) {
        return (id & ((1 << PAGE_BITS) - 1)) * WORDS;
    }

    private long word(int id, int word) {
        return pages[id >>> PAGE_BITS][start(id) + word];
    }

    int get(int id, Field field) {
        return (int) ((word(id, field.word) >>> field.shift) & field.mask);
    }

    void set(int id, Field field, int value) {
        long others = word(id, field.word) & ~(field.mask << field.shift);
        pages[id >>> PAGE_BITS][start(id) + field.word] = others | ((value & field.mask) << field.shift);
    }

    /** Returns the new value. */
    int add(int id, Field field, int change) {
        int value = get(id, field) + change;
        if (value < 0) {
            throw new AssertionError("an entry was let go more often than it was taken");
        }
        set(id, field, value);
        return value;
    }

    boolean hasKey(int id, Key key) {
        return word(id, 0) == key.word0()
                && word(id, 1) == key.word1()
                && word(id, 2) == key.word2()
                && word(id, 3) == key.word3();
    }

    Key key(int id) {
        return new Key(word(id, 0), word(id, 1), word(id, 2), word(id, 3));
    }

    long span(int id) {
        return word(id, SPAN_WORD);
    }

    long lastUse(int id) {
        return word(id, LAST_USE_WORD);
    }

    void setLastUse(int id, long time) {
        pages[id >>> PAGE_BITS][start(id) + LAST_USE_WORD] = time;
    }

    /** Whether anything may be touching the entry's memory, or has been promised it. */
    boolean inUse(int id) {
        return get(id, HOLDS) > 0 || get(id, LOANS) > 0;
    }

    boolean hasChildren(int id) {
        return get(id, CHILDREN) > 0;
    }
}
