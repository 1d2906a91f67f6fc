package io.kvbridge.store.internal.memory;

import io.kvbridge.store.spi.Key;
import java.util.Arrays;

/**
 * How often, and when last, evicted entries were used. It remembers a few times as many as the node holds, in 8
 * bytes each, and forgets the oldest. A mistake only changes what is evicted.
 */
final class History {
    private static final int LEAST_SLOTS = 1 << 18;
    private static final int WAYS = 8;
    private static final int USES_BITS = 6;
    private static final int TICK_BITS = 18;
    private static final int KEY_SHIFT = USES_BITS + TICK_BITS;

    static final int MAX_USES = (1 << USES_BITS) - 1;

    /** From the top: 40 bits of the key, the low bits of the tick, and the uses. */
    private long[] slots = new long[0];

    /** Remembers an entry of a node that holds {@code entries} of them. */
    void add(Key key, int uses, long tick, long now, int entries) {
        if (slots.length < Math.max(LEAST_SLOTS, 2L * entries)) {
            long[] old = slots;
            slots = new long[Math.clamp(4L * entries, LEAST_SLOTS, 1 << 30) / WAYS * WAYS];
            Arrays.stream(old).filter(slot -> slot != 0).forEach(slot -> insert(slot, now));
        }
        insert((key.word3() >>> KEY_SHIFT << KEY_SHIFT) | ((tick & ((1 << TICK_BITS) - 1)) << USES_BITS) | uses, now);
    }

    private void insert(long slot, long now) {
        int first = firstWay(slot);
        int oldest = first;
        for (int at = first + 1; at < first + WAYS && slots[oldest] != 0; at++) {
            if (slots[at] == 0 || age(slots[at], now) > age(slots[oldest], now)) {
                oldest = at;
            }
        }
        slots[oldest] = slot;
    }

    /** Forgets an entry, and returns what was known of it; 0 if nothing. */
    long take(Key key) {
        int first = firstWay(key.word3());
        for (int at = first; at < first + WAYS && at < slots.length; at++) {
            long slot = slots[at];
            if ((slot ^ key.word3()) >>> KEY_SHIFT == 0) {
                slots[at] = 0;
                return slot;
            }
        }
        return 0;
    }

    private int firstWay(long slot) {
        return (int) (((slot >>> 32) * (slots.length / WAYS)) >>> 32) * WAYS;
    }

    static int uses(long slot) {
        return (int) slot & MAX_USES;
    }

    /** In ticks. */
    static long age(long slot, long now) {
        return (now - (slot >>> USES_BITS)) & ((1 << TICK_BITS) - 1);
    }
}
