package io.kvbridge.store.internal.disk;

import io.kvbridge.store.spi.Key;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A hash table from keys to slots, with no object for an entry: its chains run through the segments' arrays. A
 * key may be there twice, if it was written again before the scan had found it. Not thread-safe.
 */
final class Index {
    static final int MAX_SEGMENTS = 1024;

    /** Each shard grows alone, so that no call waits for millions of keys to move. */
    private static final int SHARD_BITS = 8;

    private static final int END = 0;

    /** By ordinal, from 1. A link is an ordinal and a slot's number. */
    private final @Nullable Segment[] segments = new Segment[MAX_SEGMENTS + 1];

    private final int[][] heads = new int[1 << SHARD_BITS][4];
    private final int[] sizes = new int[1 << SHARD_BITS];

    void add(Segment segment) {
        int ordinal = 1;
        while (segments[ordinal] != null) {
            ordinal++;
        }
        segments[ordinal] = segment;
        segment.ordinal = ordinal;
    }

    /** None of its slots is linked any more. */
    void remove(Segment segment) {
        segments[segment.ordinal] = null;
    }

    /** The first slot with this key that the test accepts. */
    @Nullable
    Slot find(Key key, Predicate<Slot> test) {
        long hash = hash(key);
        int[] shard = heads[shard(hash)];
        for (int link = shard[bucket(hash, shard)]; link != END; link = next(link)) {
            if (segment(link).hasKey(slot(link), key)) {
                Slot slot = new Slot(segment(link), slot(link));
                if (test.test(slot)) {
                    return slot;
                }
            }
        }
        return null;
    }

    void link(Segment segment, int slot) {
        long hash = hash(segment.key(slot));
        int shard = shard(hash);
        if (sizes[shard] == heads[shard].length) {
            grow(shard);
        }
        push(heads[shard], hash, segment.ordinal << Segment.SLOT_BITS | slot);
        sizes[shard]++;
    }

    void unlink(Segment segment, int slot) {
        long hash = hash(segment.key(slot));
        int[] shard = heads[shard(hash)];
        int own = segment.ordinal << Segment.SLOT_BITS | slot;
        int link = shard[bucket(hash, shard)];
        if (link == own) {
            shard[bucket(hash, shard)] = next(own);
        } else {
            while (next(link) != own) {
                link = next(link);
            }
            segment(link).next[slot(link)] = next(own);
        }
        sizes[shard(hash)]--;
    }

    private void grow(int shard) {
        int[] larger = new int[heads[shard].length * 2];
        for (int head : heads[shard]) {
            for (int link = head; link != END; ) {
                int following = next(link);
                push(larger, hash(segment(link).key(slot(link))), link);
                link = following;
            }
        }
        heads[shard] = larger;
    }

    private void push(int[] shard, long hash, int link) {
        segment(link).next[slot(link)] = shard[bucket(hash, shard)];
        shard[bucket(hash, shard)] = link;
    }

    private int next(int link) {
        return segment(link).next[slot(link)];
    }

    private Segment segment(int link) {
        return Objects.requireNonNull(segments[link >>> Segment.SLOT_BITS]);
    }

    private static int slot(int link) {
        return link & (Segment.MAX_SLOTS - 1);
    }

    /** Clients place entries by their keys too, so the keys of one node need not be even in any one word. */
    private static long hash(Key key) {
        long odd = 0x9E3779B97F4A7C15L;
        return (((key.word0() * odd + key.word1()) * odd + key.word2()) * odd + key.word3()) * odd;
    }

    private static int shard(long hash) {
        return (int) (hash >>> (Long.SIZE - SHARD_BITS));
    }

    private static int bucket(long hash, int[] shard) {
        return (int) (hash >>> 32) & (shard.length - 1);
    }
}
