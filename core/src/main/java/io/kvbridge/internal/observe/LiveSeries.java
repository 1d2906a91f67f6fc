package io.kvbridge.internal.observe;

import io.kvbridge.Reason;
import io.kvbridge.Series;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;

/** One series' counters. One thread at a time writes, so an update needs no atomic instruction, and a reader no lock. */
final class LiveSeries implements Series {
    /** 1, 2 and 5 times each power of ten. */
    private static final long[] BOUND_NANOS = LongStream.iterate(10_000, decade -> decade * 10)
            .flatMap(decade -> LongStream.of(decade, 2 * decade, 5 * decade))
            .limit(22)
            .toArray();

    private static final int COUNT = BOUND_NANOS.length;
    private static final int BYTES = COUNT + 1;
    // In nanoseconds, ten thousand operations at a time would overflow the sum in eleven days.
    private static final int MICROS = COUNT + 2;

    private final Labels labels;
    private final AtomicLongArray cells = new AtomicLongArray(MICROS + 1);

    /** How many sweeps have passed since it last changed. */
    int idleSweeps;

    LiveSeries(Labels labels) {
        this.labels = labels;
    }

    void record(long bytes, long nanos) {
        idleSweeps = 0;
        add(COUNT, 1);
        add(BYTES, bytes);
        add(MICROS, (nanos + 500) / 1000);
        for (int bucket = 0; bucket < BOUND_NANOS.length; bucket++) {
            if (nanos <= BOUND_NANOS[bucket]) {
                add(bucket, 1);
                return;
            }
        }
    }

    private void add(int cell, long amount) {
        cells.setRelease(cell, cells.getPlain(cell) + amount);
    }

    @Override
    public String operation() {
        return labels.operation();
    }

    @Override
    public String peer() {
        return labels.peer();
    }

    @Override
    public String path() {
        return labels.path();
    }

    @Override
    public Reason reason() {
        return labels.reason();
    }

    @Override
    public long count() {
        return cells.get(COUNT);
    }

    @Override
    public long bytes() {
        return cells.get(BYTES);
    }

    @Override
    public Duration totalLatency() {
        return Duration.of(cells.get(MICROS), ChronoUnit.MICROS);
    }

    @Override
    public SortedMap<Duration, Long> histogram() {
        SortedMap<Duration, Long> within = new TreeMap<>();
        long count = 0;
        for (int bucket = 0; bucket < BOUND_NANOS.length; bucket++) {
            count += cells.get(bucket);
            within.put(Duration.ofNanos(BOUND_NANOS[bucket]), count);
        }
        return within;
    }

    @Override
    public String toString() {
        return String.format(
                Locale.ROOT,
                "%s peer=%s path=%s reason=%s: count %d, %d bytes, mean %.3f ms",
                operation(),
                peer(),
                path(),
                reason(),
                count(),
                bytes(),
                cells.get(MICROS) / 1e3 / count());
    }
}
