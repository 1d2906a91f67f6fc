package io.kvbridge.store.internal.memory;

import io.kvbridge.Bridge;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A memory tier that serves prompts with no network and no bytes, and plain LRU to compare it with. */
final class Simulated {
    static final int ENTRY_BYTES = 8;

    private Simulated() {}

    static Entry entry(long id, int depth, long bytes, String tenant) {
        SplittableRandom words = new SplittableRandom(id);
        return new Entry(
                new Key(words.nextLong(), words.nextLong(), words.nextLong(), words.nextLong()),
                bytes,
                tenant,
                0,
                depth);
    }

    static List<Entry> entries(long[] ids) {
        return IntStream.range(0, ids.length)
                .mapToObj(depth -> entry(ids[depth], depth, ENTRY_BYTES, ""))
                .toList();
    }

    /** Looks a prompt up and puts the rest. Returns the hits. */
    static int serve(Cache cache, List<Entry> prompt) {
        int[] held = new int[prompt.size()];
        cache.hold(prompt, held, Cache.Purpose.LOOKUP, 0);
        int hits = (int) IntStream.of(held).takeWhile(id -> id != 0).count();
        cache.release(held, 0);
        int[] filled = admit(
                cache,
                prompt.subList(hits, prompt.size()),
                hits == 0 ? null : prompt.get(hits - 1).key());
        cache.endFilling(filled, true, 0);
        cache.release(filled, 0);
        return hits;
    }

    static int[] admit(Cache cache, List<Entry> entries, Key parent) {
        cache.admission.lock();
        try {
            return cache.admit(entries, parent, -1);
        } finally {
            cache.admission.unlock();
        }
    }

    static double percentHit(Bridge bridge, List<long[]> prompts, int room) {
        Cache cache = new Cache(bridge, (long) room * ENTRY_BYTES, Tenants.Limits.NONE);
        long hits = prompts.stream()
                .mapToLong(prompt -> serve(cache, entries(prompt)))
                .sum();
        cache.close();
        return percent(hits, prompts);
    }

    /** It evicts a prompt's last entry first, which is the better of the two ways. */
    static double percentHitByLru(List<long[]> prompts, int room) {
        LinkedHashSet<Long> kept = new LinkedHashSet<>();
        long hits = 0;
        for (long[] prompt : prompts) {
            hits += LongStream.of(prompt).takeWhile(kept::contains).count();
            for (int depth = prompt.length - 1; depth >= 0; depth--) {
                kept.addLast(prompt[depth]);
            }
            while (kept.size() > room) {
                kept.removeFirst();
            }
        }
        return percent(hits, prompts);
    }

    private static double percent(long hits, List<long[]> prompts) {
        return 100.0
                * hits
                / prompts.stream().mapToLong(prompt -> prompt.length).sum();
    }
}
