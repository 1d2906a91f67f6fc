package io.kvbridge.store.spi;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.slf4j.Logger;

/** A tier's counters, and a log of its trouble that a broken device cannot flood. Any thread may call. */
public final class Figures {
    private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

    private final Logger log;
    private final Map<Count, LongAdder> counts = new EnumMap<>(Count.class);
    private final Map<Count, AtomicLong> quietUntil = new EnumMap<>(Count.class);

    /** What every tier counts. */
    public enum Count {
        READ_ENTRIES("readEntries"),
        READ_BYTES("readBytes"),
        WRITTEN_ENTRIES("writtenEntries"),
        WRITTEN_BYTES("writtenBytes"),
        EVICTED_ENTRIES("evictedEntries"),
        REMOVED_ENTRIES("removedEntries"),
        OVERSIZED_ENTRIES("oversizedEntries"),
        DAMAGED_ENTRIES("damagedEntries"),
        READ_ERRORS("readErrors"),
        WRITE_ERRORS("writeErrors"),
        REMOVE_ERRORS("removeErrors");

        private final String label;

        Count(String label) {
            this.label = label;
        }
    }

    public Figures(Logger log) {
        this.log = log;
        for (Count count : Count.values()) {
            counts.put(count, new LongAdder());
            quietUntil.put(count, new AtomicLong(System.nanoTime()));
        }
    }

    public void add(Count count, long amount) {
        Objects.requireNonNull(counts.get(count)).add(amount);
    }

    /** Counts one, and logs it unless its kind was logged within the last minute. */
    public void trouble(Count count, Object where, Object what) {
        add(count, 1);
        AtomicLong until = Objects.requireNonNull(quietUntil.get(count));
        long now = System.nanoTime();
        long due = until.get();
        if (now - due >= 0 && until.compareAndSet(due, now + QUIET_NANOS)) {
            // The message of a plain IOException says it all; that of NoSuchFileException and the like is only a path.
            boolean plain = what instanceof IOException && !(what instanceof FileSystemException);
            String text = plain
                    ? Objects.requireNonNullElse(((IOException) what).getMessage(), what.toString())
                    : what.toString();
            log.warn("{}: {} (counted in {})", where, text.replaceAll("\\p{C}", " "), count.label);
        }
    }

    /** A new map, to which the tier adds how things stand. */
    public SortedMap<String, Long> snapshot() {
        SortedMap<String, Long> figures = new TreeMap<>();
        counts.forEach((count, sum) -> figures.put(count.label, sum.sum()));
        return figures;
    }
}
