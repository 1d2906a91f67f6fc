package io.kvbridge.store.s3;

import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the whole prefix within its budget, with no word between the nodes. A sweep lists every object and
 * deletes the expired and the oldest, so nothing that a crash leaves can escape it.
 *
 * <p>A node adds its own writes to what its last sweep found, and never writes past the budget by that count. It
 * cannot see the others' writes. So each write also starts a sweep by chance, in proportion to its size: all
 * nodes together then sweep once for each fiftieth of the budget that they write, however many they are.
 */
final class Budget {
    private static final double TRIM_ABOVE = 0.95;
    private static final double TRIM_TO = 0.90;
    private static final double WRITTEN_BETWEEN_SWEEPS = 0.02;
    /** Bounds a sweep's memory. If more must go, it lists again. */
    private static final int MAX_CANDIDATES = 100_000;

    private static final Duration IDLE_PERIOD = Duration.ofMinutes(1);
    private static final Duration RETRY_PERIOD = Duration.ofSeconds(2);
    /** An idle node spends at most one part in so many on listing. */
    private static final int IDLE_SHARE = 100;

    private static final Comparator<Bucket.Listed> BY_AGE =
            Comparator.comparing(Bucket.Listed::written).thenComparing(Bucket.Listed::name);

    private final Bucket bucket;
    private final Catalog catalog;
    private final Figures figures;
    private final long budgetBytes;
    private final Duration idlePeriod;

    /** What the last sweep left, and what this node has written and removed since that sweep began. */
    private final Tally stored = new Tally();
    /** What this node has written since the running sweep began, which that sweep may have missed. */
    private Tally recent = new Tally();

    private long reservedBytes;
    /** The largest write that waits for room. */
    private long waitingBytes;

    private boolean wanted = true;
    private boolean failing;
    private boolean closed;
    private long sweeps;

    private static final class Tally {
        long entries;
        long bytes;

        void add(long moreEntries, long moreBytes) {
            entries = Math.max(0, entries + moreEntries);
            bytes = Math.max(0, bytes + moreBytes);
        }

        void add(Bucket.Listed listed, int sign) {
            SpanObject object = SpanObject.parse(listed.name());
            long count = object == null ? 0 : object.count();
            add(sign * count, sign * Math.max(0, listed.bytes() - count * EntryHeader.BYTES));
        }
    }

    Budget(Bucket bucket, Catalog catalog, Figures figures, long budgetBytes, @Nullable Duration expiry) {
        this.bucket = bucket;
        this.catalog = catalog;
        this.figures = figures;
        this.budgetBytes = budgetBytes;
        this.idlePeriod = expiry == null ? IDLE_PERIOD : Collections.min(List.of(IDLE_PERIOD, expiry));
    }

    /** Waits for room for an object. If it returns true, {@link #settle} must follow. */
    synchronized boolean reserve(long bytes, Duration patience) throws InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        while (bytes > budgetBytes - stored.bytes - reservedBytes) {
            long left = deadline - System.nanoTime();
            if (closed || failing || left <= 0) {
                return false;
            }
            waitingBytes = Math.max(waitingBytes, bytes);
            if (!wanted) {
                sweepSoon();
            }
            TimeUnit.NANOSECONDS.timedWait(this, left);
        }
        reservedBytes += bytes;
        return true;
    }

    /**
     * Ends a reservation.
     *
     * @param mayExist false only if the object is surely not there
     */
    synchronized void settle(SpanObject object, boolean mayExist) {
        reservedBytes -= object.ownBytes();
        if (mayExist) {
            stored.add(object.count(), object.ownBytes());
            recent.add(object.count(), object.ownBytes());
            wanted |= stored.bytes > TRIM_ABOVE * budgetBytes
                    || ThreadLocalRandom.current().nextDouble() * WRITTEN_BETWEEN_SWEEPS * budgetBytes
                            < object.ownBytes();
        }
        notifyAll();
    }

    synchronized void removed(Bucket.Listed object) {
        stored.add(object, -1);
    }

    synchronized void sweepSoon() {
        wanted = true;
        notifyAll();
    }

    /** Sweeps until it is closed. */
    void run() {
        Duration period = idlePeriod;
        try {
            while (awaitTurn(period)) {
                long start = System.nanoTime();
                try {
                    sweep();
                    period = Collections.max(List.of(
                            idlePeriod,
                            Duration.ofNanos(System.nanoTime() - start).multipliedBy(IDLE_SHARE)));
                } catch (Bucket.Failure | RuntimeException e) {
                    fail(e);
                    period = RETRY_PERIOD;
                }
            }
        } catch (InterruptedException e) {
            fail(e);
        }
    }

    private synchronized boolean awaitTurn(Duration period) throws InterruptedException {
        long deadline = System.nanoTime() + period.toNanos();
        for (long left; !closed && (failing || !wanted) && (left = deadline - System.nanoTime()) > 0; ) {
            TimeUnit.NANOSECONDS.timedWait(this, left);
        }
        wanted = false;
        recent = new Tally();
        return !closed;
    }

    private synchronized void fail(Exception failure) {
        if (!closed) {
            figures.trouble(Count.READ_ERRORS, bucket, failure);
        }
        failing = true;
        notifyAll();
    }

    private void sweep() throws Bucket.Failure {
        Tally found = new Tally();
        PriorityQueue<Bucket.Listed> oldest = new PriorityQueue<>(BY_AGE.reversed());
        bucket.forEach("", listed -> {
            found.add(listed, 1);
            oldest.add(listed);
            if (oldest.size() > MAX_CANDIDATES) {
                oldest.remove();
            }
        });

        long target = targetFor(found.bytes);
        long entriesBefore = found.entries;
        List<String> victims = new ArrayList<>();
        for (Bucket.Listed listed : oldest.stream().sorted(BY_AGE).toList()) {
            if (found.bytes <= target && !catalog.hasExpired(listed.written())) {
                break;
            }
            victims.add(listed.name());
            found.add(listed, -1);
        }
        try {
            bucket.delete(victims);
        } catch (Bucket.Failure e) {
            // Writes must stop if nothing can be deleted, even on a node that has just started.
            oldest.stream().sorted(BY_AGE).limit(victims.size()).forEach(listed -> found.add(listed, 1));
            count(found);
            throw e;
        }
        victims.stream().map(SpanObject::parse).filter(Objects::nonNull).forEach(catalog::forget);
        figures.add(Count.EVICTED_ENTRIES, entriesBefore - found.entries);
        finish(found, victims.size() == MAX_CANDIDATES);
    }

    /** How many of the listed bytes may stay. */
    private synchronized long targetFor(long listedBytes) {
        long target = listedBytes > TRIM_ABOVE * budgetBytes ? (long) (TRIM_TO * budgetBytes) : listedBytes;
        target = Math.min(target, budgetBytes - reservedBytes - waitingBytes);
        waitingBytes = 0;
        return target;
    }

    private synchronized void count(Tally found) {
        stored.entries = found.entries + recent.entries;
        stored.bytes = found.bytes + recent.bytes;
    }

    private synchronized void finish(Tally left, boolean more) {
        count(left);
        wanted |= more;
        failing = false;
        sweeps++;
        notifyAll();
    }

    synchronized void addFiguresTo(Map<String, Long> all) {
        all.put("entries", stored.entries);
        all.put("bytes", stored.bytes);
        all.put("budgetBytes", budgetBytes);
        all.put("sweeps", sweeps);
    }

    synchronized void close() {
        closed = true;
        notifyAll();
    }
}
