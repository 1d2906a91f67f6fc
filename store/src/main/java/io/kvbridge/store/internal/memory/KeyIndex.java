package io.kvbridge.store.internal.memory;

import io.kvbridge.store.spi.Key;

/** Finds a record by its key. It is many small open-addressed tables, so that none takes long to grow. */
final class KeyIndex {
    private static final int TABLES = 1024;

    private final Records records;

    /** A slot has 32 bits of the key above the record's number, so a probe rarely looks at the wrong record. */
    private final long[][] tables = new long[TABLES][8];

    private final int[] sizes = new int[TABLES];

    KeyIndex(Records records) {
        this.records = records;
    }

    private static int tableOf(Key key) {
        return (int) key.word1() & (TABLES - 1);
    }

    private static long slotOf(Key key, int id) {
        return (key.word2() << 32) | id;
    }

    private static int home(long slot, long[] table) {
        return (int) (slot >>> 32) & (table.length - 1);
    }

    /** The record's number; 0 if there is none. */
    int find(Key key) {
        long[] table = tables[tableOf(key)];
        long wanted = slotOf(key, 0);
        for (int at = home(wanted, table); table[at] != 0; at = (at + 1) & (table.length - 1)) {
            if ((table[at] ^ wanted) >>> 32 == 0 && records.hasKey((int) table[at], key)) {
                return (int) table[at];
            }
        }
        return 0;
    }

    void add(Key key, int id) {
        int number = tableOf(key);
        long[] table = tables[number];
        if (++sizes[number] > table.length * 3L / 4) {
            tables[number] = new long[2 * table.length];
            for (long slot : table) {
                if (slot != 0) {
                    insert(tables[number], slot);
                }
            }
        }
        insert(tables[number], slotOf(key, id));
    }

    private static void insert(long[] table, long slot) {
        int at = home(slot, table);
        while (table[at] != 0) {
            at = (at + 1) & (table.length - 1);
        }
        table[at] = slot;
    }

    /** Takes out a key that is there, and moves later slots back so that no probe stops at the gap. */
    void remove(Key key, int id) {
        long[] table = tables[tableOf(key)];
        int mask = table.length - 1;
        int gap = home(slotOf(key, id), table);
        while (table[gap] != slotOf(key, id)) {
            gap = (gap + 1) & mask;
        }
        for (int at = (gap + 1) & mask; table[at] != 0; at = (at + 1) & mask) {
            if (((at - home(table[at], table)) & mask) >= ((at - gap) & mask)) {
                table[gap] = table[at];
                gap = at;
            }
        }
        table[gap] = 0;
        sizes[tableOf(key)]--;
    }
}
