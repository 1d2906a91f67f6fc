package io.kvbridge.store.s3;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryBuffer;
import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import io.kvbridge.store.spi.Loops;
import io.kvbridge.store.spi.TierDriver;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.slf4j.LoggerFactory;

/**
 * The tier in a bucket. {@link Catalog} finds objects, {@link Reads} and {@link Writes} move them, and {@link
 * Budget} deletes the oldest.
 */
final class S3Driver implements TierDriver {
    private static final int LOOK_UP_THREADS = 16;
    private static final Duration WAIT_FOR_WRITES = Duration.ofSeconds(3);

    final Budget budget;

    private final Figures figures = new Figures(LoggerFactory.getLogger(S3Driver.class));
    private final Bucket bucket;
    private final Catalog catalog;
    private final Workers lookUps;
    private final Reads reads;
    private final Writes writes;
    private final Duration patience;
    private final AtomicBoolean closed = new AtomicBoolean();

    /** With {@code patience} as the longest that a look-up waits, and that the server may be silent. */
    S3Driver(S3Tier tier, Duration patience, Clock clock) throws IOException {
        this.patience = patience;
        bucket = new Bucket(tier, patience, clock);
        catalog = new Catalog(bucket, tier.expiry, clock, figures);
        budget = new Budget(bucket, catalog, figures, tier.budgetBytes, tier.expiry);
        lookUps = new Workers("find", LOOK_UP_THREADS, figures, Count.READ_ERRORS, bucket);
        reads = new Reads(bucket, catalog, figures);
        writes = new Writes(bucket, catalog, budget, figures, tier.budgetBytes, patience, clock);
        try {
            bucket.list(SpanObject.folder(0), 1, null);
        } catch (Bucket.Failure e) {
            figures.trouble(
                    Count.READ_ERRORS, bucket, e.getMessage() + ". The S3 tier gives misses until this is mended");
        }
        Thread.ofPlatform().daemon().name("kvbridge-s3-budget").start(Loops.outlastingShortages(budget::run));
    }

    @Override
    public String name() {
        return "s3";
    }

    @Override
    public boolean shared() {
        return true;
    }

    @Override
    public Iterator<Entry> entries() {
        return Collections.emptyIterator();
    }

    /** The first span goes alone, since most prompts that miss do so at once. The others are listed together. */
    @Override
    public BitSet find(List<Entry> entries) {
        List<List<Entry>> spans =
                Lent.runs(entries, (span, next) -> span.getFirst().span() == next.span());
        long deadline = System.nanoTime() + patience.toNanos();
        List<CompletableFuture<BitSet>> answers = new ArrayList<>();
        BitSet found = new BitSet();
        try {
            for (int span = 0, offset = 0; span < spans.size() && found.cardinality() == offset; span++) {
                while (answers.size() < Math.min(spans.size(), span == 0 ? 1 : span + LOOK_UP_THREADS)) {
                    answers.add(lookUp(spans.get(answers.size())));
                }
                int from = offset;
                answers.get(span).get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS).stream()
                        .forEach(position -> found.set(from + position));
                offset += spans.get(span).size();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (TimeoutException | ExecutionException e) {
            figures.trouble(Count.READ_ERRORS, bucket, "a look-up was not answered in " + patience.toMillis() + " ms");
        }
        answers.forEach(answer -> answer.cancel(false));
        return found;
    }

    private CompletableFuture<BitSet> lookUp(List<Entry> span) {
        CompletableFuture<BitSet> answer = new CompletableFuture<>();
        if (bucket.isPaused()) {
            figures.add(Count.READ_ERRORS, 1);
            answer.complete(new BitSet());
        } else {
            lookUps.start(
                    () -> {
                        if (!answer.isDone()) {
                            answer.complete(catalog.find(span, false));
                        }
                    },
                    () -> answer.complete(new BitSet()));
        }
        return answer;
    }

    @Override
    public void read(List<EntryBuffer> buffers) {
        bySpan(buffers, reads::start);
    }

    @Override
    public void write(List<EntryBuffer> buffers) {
        bySpan(buffers, writes::start);
    }

    private void bySpan(List<EntryBuffer> buffers, Consumer<List<Lent>> start) {
        if (closed.get()) {
            buffers.forEach(buffer -> buffer.end(false));
            return;
        }
        Map<Long, List<Lent>> spans = new LinkedHashMap<>();
        buffers.forEach(buffer -> spans.computeIfAbsent(buffer.entry().span(), _ -> new ArrayList<>())
                .add(new Lent(buffer)));
        spans.values().forEach(start);
    }

    /**
     * Deletes every object that holds one of the entries, with whatever else it holds. Writing the rest again could
     * bring back an entry that another node removes meanwhile.
     */
    @Override
    public boolean remove(List<Entry> entries) {
        if (closed.get()) {
            return false;
        }
        Set<String> names = entries.stream().map(SpanObject::nameOf).collect(Collectors.toSet());
        boolean sure = !writes.mayStillLand(names);
        try {
            Map<SpanObject, Bucket.Listed> holders = new HashMap<>();
            for (long span : entries.stream().mapToLong(Entry::span).distinct().toArray()) {
                bucket.forEach(SpanObject.folder(span), listed -> {
                    SpanObject object = SpanObject.parse(listed.name());
                    if (object != null && !Collections.disjoint(names, object.entryNames())) {
                        holders.put(object, listed);
                    }
                });
            }
            bucket.delete(holders.keySet().stream().map(SpanObject::name).toList());
            holders.forEach((object, listed) -> {
                catalog.forget(object);
                budget.removed(listed);
                figures.add(Count.REMOVED_ENTRIES, object.count());
            });
        } catch (Bucket.Failure e) {
            figures.trouble(Count.REMOVE_ERRORS, bucket, e);
            return false;
        }
        figures.add(Count.REMOVE_ERRORS, sure ? 0 : 1);
        return sure;
    }

    @Override
    public SortedMap<String, Long> figures() {
        SortedMap<String, Long> all = figures.snapshot();
        budget.addFiguresTo(all);
        all.put("pausedNow", bucket.isPaused() ? 1L : 0L);
        return all;
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        lookUps.close(System.nanoTime());
        reads.workers.close(System.nanoTime());
        writes.workers.close(System.nanoTime() + WAIT_FOR_WRITES.toNanos());
        budget.close();
        // The client's timers end the requests that hang, so it must outlast them.
        Thread.ofPlatform().daemon().name("kvbridge-s3-close").start(() -> {
            try (Bucket _ = bucket) {
                for (Workers workers : List.of(lookUps, reads.workers, writes.workers)) {
                    workers.awaitEnd();
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
    }
}
