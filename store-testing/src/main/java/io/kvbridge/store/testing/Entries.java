package io.kvbridge.store.testing;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import io.kvbridge.store.spi.TierDriver;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;

/** Entries by number, whose bytes follow from the key. Stored fixtures depend on both. */
public final class Entries {
    private static final int SPAN = 16;

    private Entries() {}

    /** Sixteen that follow each other share a span. */
    public static Entry of(long number, long bytes) {
        Key key = new Key(mix(number), mix(~number), bytes, number);
        return new Entry(key, bytes, number % 2 == 0 ? "" : "tenant-é", mix(number / SPAN + 1), (int) (number % 1024));
    }

    public static List<Entry> range(long from, long to, long bytes) {
        return LongStream.range(from, to).mapToObj(number -> of(number, bytes)).toList();
    }

    public static MemorySegment bytesOf(Entry entry) {
        long[] words = new long[Math.toIntExact(Math.ceilDiv(entry.bytes(), Long.BYTES))];
        Arrays.setAll(words, i -> mix(entry.key().word0() + i));
        return MemorySegment.ofArray(words).asSlice(0, entry.bytes());
    }

    /** Writes the entries in one call, and returns those that the tier then has. */
    public static List<Entry> write(TierDriver tier, List<Entry> entries) {
        List<Loan> loans = entries.stream().map(Loan::filled).toList();
        tier.write(List.copyOf(loans));
        return loans.stream().filter(Loan::whole).map(Loan::entry).toList();
    }

    /** As {@link #write}, but each waits for the one before. */
    public static List<Entry> writeInTurn(TierDriver tier, List<Entry> entries) {
        return entries.stream()
                .flatMap(entry -> write(tier, List.of(entry)).stream())
                .toList();
    }

    /** Reads the entries in one call, checks every byte of the hits, and returns them. */
    public static List<Entry> read(TierDriver tier, List<Entry> entries) {
        List<Loan> loans = entries.stream().map(Loan::empty).toList();
        tier.read(List.copyOf(loans));
        return loans.stream().filter(Loan::hit).map(Loan::entry).toList();
    }

    public static List<Entry> found(TierDriver tier, List<Entry> entries) {
        return tier.find(entries).stream().mapToObj(entries::get).toList();
    }

    public static long figure(TierDriver tier, String name) {
        return Objects.requireNonNull(tier.figures().get(name), name);
    }

    private static long mix(long value) {
        long mixed = (value ^ value >>> 31) * 0x9E3779B97F4A7C15L + 1;
        mixed = (mixed ^ mixed >>> 29) * 0xBF58476D1CE4E5B9L;
        return mixed ^ mixed >>> 32;
    }
}
