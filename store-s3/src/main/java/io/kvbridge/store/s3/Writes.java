package io.kvbridge.store.s3;

import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Puts the entries of a span that the bucket lacks, as one object where they are small enough. */
final class Writes {
    private static final int THREADS = 8;
    private static final long OBJECT_BYTES = 64 << 20;
    /** An object is deleted whole, so it takes at most this part of the budget. */
    private static final int OBJECTS_IN_BUDGET = 20;

    /** How long the server might still complete a PUT that we gave up on. */
    private static final Duration IN_DOUBT = Duration.ofMinutes(2);

    final Workers workers;

    private final Bucket bucket;
    private final Catalog catalog;
    private final Budget budget;
    private final Figures figures;
    private final long budgetBytes;
    private final Duration patience;
    private final Clock clock;
    /** Bounded, since requests pause after a few failures, and slow ones take their time. */
    private final Map<SpanObject, Instant> inDoubt = new ConcurrentHashMap<>();

    Writes(
            Bucket bucket,
            Catalog catalog,
            Budget budget,
            Figures figures,
            long budgetBytes,
            Duration patience,
            Clock clock) {
        this.bucket = bucket;
        this.catalog = catalog;
        this.budget = budget;
        this.figures = figures;
        this.budgetBytes = budgetBytes;
        this.patience = patience;
        this.clock = clock;
        workers = new Workers("write", THREADS, figures, Count.WRITE_ERRORS, bucket);
    }

    /** Starts on buffers of one span. */
    void start(List<Lent> buffers) {
        workers.start(() -> write(buffers), () -> buffers.forEach(buffer -> buffer.end(false)));
    }

    private void write(List<Lent> buffers) throws IOException, InterruptedException {
        catalog.find(Lent.entries(buffers), true).stream()
                .forEach(position -> buffers.get(position).end(true));
        long most = Math.min(OBJECT_BYTES, budgetBytes / OBJECTS_IN_BUDGET);
        List<Lent> lacking =
                buffers.stream().filter(buffer -> !buffer.isEnded()).toList();
        for (List<Lent> run : Lent.runs(
                lacking,
                (soFar, next) -> soFar.size() < SpanObject.MAX_ENTRIES
                        && next.entry().bytes() == soFar.getFirst().entry().bytes()
                        && (soFar.size() + 1) * next.entry().bytes() <= most)) {
            SpanObject object = SpanObject.of(Lent.entries(run));
            if (object.ownBytes() > budgetBytes) {
                figures.trouble(
                        Count.OVERSIZED_ENTRIES,
                        bucket,
                        "an entry of " + object.ownBytes() + " bytes exceeds the budget of " + budgetBytes);
            } else {
                put(object, run);
            }
        }
    }

    private void put(SpanObject object, List<Lent> buffers) throws IOException, InterruptedException {
        List<MemorySegment> parts = new ArrayList<>();
        for (Lent buffer : buffers) {
            parts.add(MemorySegment.ofArray(
                    EntryHeader.of(buffer.entry(), buffer.memory()).toBytes()));
            parts.add(buffer.memory());
        }
        if (!budget.reserve(object.ownBytes(), patience.multipliedBy(2))) {
            throw new IOException("the budget is used up, and old objects could not be deleted in time");
        }
        long start = System.nanoTime();
        boolean mayExist = true;
        boolean unanswered = false;
        try {
            bucket.put(
                    object.name(),
                    object.objectBytes(),
                    () -> new SequenceInputStream(Collections.enumeration(
                            parts.stream().map(Part::new).toList())));
            catalog.add(object, clock.instant());
        } catch (Bucket.Failure e) {
            mayExist = e.sent && e.status / 100 != 4;
            unanswered = e.sent && e.status == 0;
            throw e;
        } finally {
            budget.settle(object, mayExist);
            // One that took this long may have had an attempt time out, even if the next succeeded.
            if (unanswered || System.nanoTime() - start > patience.toNanos()) {
                forgetOldDoubts();
                inDoubt.put(object, clock.instant());
            }
        }
        figures.add(Count.WRITTEN_ENTRIES, object.count());
        figures.add(Count.WRITTEN_BYTES, object.ownBytes());
        buffers.forEach(buffer -> buffer.end(true));
    }

    /** Whether a PUT with one of these entries might yet be completed by the server. */
    boolean mayStillLand(Set<String> entryNames) {
        forgetOldDoubts();
        return inDoubt.keySet().stream().anyMatch(object -> !Collections.disjoint(entryNames, object.entryNames()));
    }

    private void forgetOldDoubts() {
        inDoubt.values().removeIf(since -> since.plus(IN_DOUBT).isBefore(clock.instant()));
    }

    private static final class Part extends InputStream {
        private final ByteBuffer bytes;

        Part(MemorySegment memory) {
            bytes = memory.asByteBuffer();
        }

        @Override
        public int read() {
            return bytes.hasRemaining() ? Byte.toUnsignedInt(bytes.get()) : -1;
        }

        @Override
        public int read(byte[] into, int offset, int most) {
            int count = Math.min(most, bytes.remaining());
            bytes.get(into, offset, count);
            return count == 0 && most > 0 ? -1 : count;
        }
    }
}
