package io.kvbridge.store.internal.disk;

import io.kvbridge.store.spi.DiskIo;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryBuffer;
import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import io.kvbridge.store.spi.Key;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One folder's reads, writes and removals. It has threads of its own, so a hung disk holds up no other, and no
 * caller.
 */
final class Folder {
    private static final int READERS = 16;
    private static final int WRITERS = 4;
    private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long GROWTH_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(5);

    final Slots slots;

    private final Path path;
    private final Segments segments;
    private final DiskIo io;
    private final Figures figures;
    private final LongSupplier clock;
    private final ThreadPoolExecutor readers = threads("read", READERS);
    private final ThreadPoolExecutor writers = threads("write", WRITERS);
    /** Scans and removes, one after the other, so that a removal sees every key. */
    private final ThreadPoolExecutor keeper = threads("keep", 1);

    /** The buffers that are not given back yet, and one more until the folder closes. */
    private final AtomicInteger lent = new AtomicInteger(1);

    private final CountDownLatch allGivenBack = new CountDownLatch(1);
    private final AtomicInteger writing = new AtomicInteger();
    private volatile long lastWriteProgress;
    private volatile long nextCheck;
    private volatile long noWritesUntil;
    private volatile long noGrowthUntil;
    private volatile long lastFailure;
    private volatile boolean closed;

    Folder(Path path, long budgetBytes, DiskIo io, Function<Path, Table> tables, LongSupplier clock, Figures figures)
            throws IOException {
        this.path = path;
        this.io = io;
        this.figures = figures;
        this.clock = clock;
        slots = new Slots(budgetBytes, figures);
        segments = new Segments(path, slots, io, tables, figures);
        nextCheck = noWritesUntil = noGrowthUntil = clock.getAsLong();
        lastFailure = nextCheck - PAUSE_NANOS;
        attach();
    }

    private static ThreadPoolExecutor threads(String job, int count) {
        // A task that comes after the close runs on its caller, where it only gives its buffer back.
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                count,
                count,
                1,
                TimeUnit.MINUTES,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform()
                        .daemon()
                        .name("kvbridge-disk-" + job + "-", 0)
                        .factory(),
                (task, _) -> task.run());
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    private void attach() throws IOException {
        if (segments.attach()) {
            keeper.execute(() -> segments.loadAll(() -> closed));
        }
    }

    /** False for a while after a failed write, and while writes make no progress. */
    boolean isWell() {
        long now = clock.getAsLong();
        return now - lastFailure >= PAUSE_NANOS && (writing.get() == 0 || now - lastWriteProgress < PAUSE_NANOS);
    }

    void read(EntryBuffer buffer) {
        start(new Read(buffer), readers);
    }

    void write(EntryBuffer buffer) {
        if (writing.getAndIncrement() == 0) {
            lastWriteProgress = clock.getAsLong();
        }
        start(new Write(buffer), writers);
    }

    private void start(Transfer transfer, Executor threads) {
        lent.incrementAndGet();
        threads.execute(transfer);
    }

    Future<Boolean> remove(List<Entry> entries) {
        return submit(keeper, () -> {
            attach();
            int attachments = segments.attachments();
            segments.loadAll(() -> false);
            for (Entry entry : entries) {
                for (Slot slot; (slot = slots.locate(entry.key())) != null; ) {
                    figures.add(Count.REMOVED_ENTRIES, segments.erase(slot, entry.key(), true) ? 1 : 0);
                }
            }
            segments.sync();
            // If the folder was lost meanwhile, its keys left the index and not the disk.
            attach();
            return segments.attachments() == attachments;
        });
    }

    Future<List<Entry>> entriesOf(Segment segment) {
        return submit(readers, () -> segments.entriesOf(segment));
    }

    private <T> Future<T> submit(Executor threads, Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(() -> {
            if (closed) {
                throw new IOException("the tier is closed");
            }
            return work.call();
        });
        threads.execute(task);
        return task;
    }

    void addFiguresTo(Map<String, Long> sums) {
        slots.addFiguresTo(sums);
        segments.addFiguresTo(sums);
    }

    /**
     * Gives what has been started some time to end, and fails the rest. It blocks for as long as the disk hangs: the
     * folder stays locked while a write could still land in it.
     */
    void close(Duration patience) {
        try {
            giveBack();
            boolean _ = allGivenBack.await(patience.toNanos(), TimeUnit.NANOSECONDS);
            closed = true;
            for (ThreadPoolExecutor pool : List.of(readers, writers, keeper)) {
                pool.shutdown();
                for (Runnable task; (task = pool.getQueue().poll()) != null; ) {
                    task.run();
                }
            }
            allGivenBack.await();
            for (ThreadPoolExecutor pool : List.of(readers, writers, keeper)) {
                boolean _ = pool.awaitTermination(Long.MAX_VALUE, TimeUnit.NANOSECONDS);
            }
            segments.close();
            io.close();
        } catch (IOException | InterruptedException e) {
            figures.trouble(Count.WRITE_ERRORS, path, e);
        }
    }

    private void giveBack() {
        if (lent.decrementAndGet() == 0) {
            allGivenBack.countDown();
        }
    }

    @Override
    public String toString() {
        return path.toString();
    }

    /** One buffer's way: {@code prepare}, {@code move}, {@code finish}. Whatever goes wrong, it ends once. */
    private abstract class Transfer implements Runnable, DiskIo.Completion {
        final EntryBuffer buffer;
        final Entry entry;

        Transfer(EntryBuffer buffer) {
            this.buffer = buffer;
            this.entry = buffer.entry();
        }

        /** Finds the slot. False if there is nothing to move. */
        abstract boolean prepare() throws IOException;

        abstract void move();

        /** Whether the transfer is whole. */
        abstract boolean finish(long bytes) throws IOException;

        abstract void failed(Throwable failure);

        /** Lets go of the slot, and returns its segment, which is still retained. */
        abstract @Nullable Segment leave(boolean whole);

        @Override
        public final void run() {
            boolean moving = false;
            try {
                moving = !closed && prepare();
            } catch (IOException | RuntimeException | Error e) {
                failed(e);
            } finally {
                if (moving) {
                    move();
                } else {
                    end(false);
                }
            }
        }

        @Override
        public final void completed(long bytes, @Nullable Throwable failure) {
            boolean whole = false;
            try {
                if (failure != null) {
                    failed(failure);
                } else {
                    whole = !closed && finish(bytes);
                }
            } catch (IOException | RuntimeException | Error e) {
                failed(e);
            } finally {
                end(whole);
            }
        }

        private void end(boolean whole) {
            Segment segment = leave(whole);
            try {
                buffer.end(whole);
            } finally {
                if (segment != null) {
                    segments.release(segment);
                }
                giveBack();
            }
        }
    }

    private final class Read extends Transfer {
        private Slots.@Nullable Reading reading;

        Read(EntryBuffer buffer) {
            super(buffer);
        }

        @Override
        boolean prepare() {
            reading = slots.beginRead(entry);
            return reading != null;
        }

        @Override
        void move() {
            Slot slot = Objects.requireNonNull(reading).slot();
            slot.segment().data().read(buffer.memory(), slot.position(), readers, this);
        }

        @Override
        boolean finish(long bytes) throws IOException {
            Slots.Reading read = Objects.requireNonNull(reading);
            if (bytes == entry.bytes() && EntryHeader.checksum(entry.key(), buffer.memory()) == read.checksum()) {
                figures.add(Count.READ_ENTRIES, 1);
                figures.add(Count.READ_BYTES, bytes);
                return true;
            }
            figures.trouble(
                    Count.DAMAGED_ENTRIES,
                    read.slot().segment().name.data(),
                    bytes == entry.bytes() ? "an entry fails its checksum" : "an entry is cut short");
            segments.erase(read.slot(), entry.key(), true);
            return false;
        }

        @Override
        void failed(Throwable failure) {
            figures.trouble(Count.READ_ERRORS, path, failure);
            if (reading != null && failure instanceof IOException && !closed) {
                try {
                    segments.erase(reading.slot(), entry.key(), true);
                } catch (IOException e) {
                    figures.trouble(Count.WRITE_ERRORS, path, e);
                }
            }
        }

        @Override
        @Nullable
        Segment leave(boolean whole) {
            if (reading == null) {
                return null;
            }
            slots.endRead(reading.slot());
            return reading.slot().segment();
        }
    }

    private final class Write extends Transfer {
        private Slots.@Nullable Claim claim;
        private @Nullable EntryHeader header;

        Write(EntryBuffer buffer) {
            super(buffer);
        }

        @Override
        boolean prepare() throws IOException {
            long now = clock.getAsLong();
            if (now - noWritesUntil < 0) {
                figures.add(Count.WRITE_ERRORS, 1);
                return false;
            }
            if (now - nextCheck >= 0) {
                attach();
                nextCheck = now + PAUSE_NANOS;
            }
            header = EntryHeader.of(entry, buffer.memory());
            claim = segments.claim(entry.bytes(), now - noGrowthUntil >= 0);
            if (claim == null) {
                figures.trouble(Count.WRITE_ERRORS, path, "no slot is free for an entry");
                return false;
            }
            Key victim = claim.victim();
            if (victim != null && segments.erase(claim.slot(), victim, false)) {
                figures.add(Count.EVICTED_ENTRIES, 1);
            }
            return true;
        }

        @Override
        void move() {
            Slot slot = Objects.requireNonNull(claim).slot();
            slot.segment().data().write(buffer.memory(), slot.position(), writers, this);
        }

        @Override
        boolean finish(long bytes) throws IOException {
            if (bytes != entry.bytes()) {
                throw new IOException(
                        "only " + bytes + " of " + entry.bytes() + " bytes were written; is the disk full?");
            }
            if (!segments.publish(Objects.requireNonNull(claim), Objects.requireNonNull(header))) {
                figures.add(Count.EVICTED_ENTRIES, 1);
                return false;
            }
            figures.add(Count.WRITTEN_ENTRIES, 1);
            figures.add(Count.WRITTEN_BYTES, bytes);
            return true;
        }

        /**
         * A disk that is full can still take entries in place of older ones. One that refuses those too gets a pause,
         * since each try may cost an entry that could still be read.
         */
        @Override
        void failed(Throwable failure) {
            figures.trouble(Count.WRITE_ERRORS, path, failure);
            long now = clock.getAsLong();
            lastFailure = now;
            noGrowthUntil = now + GROWTH_PAUSE_NANOS;
            if (claim == null || claim.victim() != null) {
                noWritesUntil = now + PAUSE_NANOS;
            }
        }

        @Override
        @Nullable
        Segment leave(boolean whole) {
            lastWriteProgress = clock.getAsLong();
            writing.decrementAndGet();
            if (claim == null) {
                return null;
            }
            if (!whole) {
                slots.endWrite(claim);
            }
            return claim.slot().segment();
        }
    }
}
