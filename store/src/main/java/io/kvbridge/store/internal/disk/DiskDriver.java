package io.kvbridge.store.internal.disk;

import io.kvbridge.store.spi.DiskIo;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryBuffer;
import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import io.kvbridge.store.spi.TierDriver;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Queue;
import java.util.ServiceLoader;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The disk tier. Entries go to its folders in turn, and are looked for in all, so the list may change between
 * runs.
 */
public final class DiskDriver implements TierDriver {
    private static final Duration WAIT_FOR_DISK = Duration.ofSeconds(60);
    private static final Duration WAIT_FOR_WRITES = Duration.ofSeconds(2);
    private static final Duration WAIT_FOR_CLOSE = Duration.ofSeconds(3);

    private final List<Folder> folders = new ArrayList<>();
    private final Figures figures = new Figures(LoggerFactory.getLogger(DiskDriver.class));
    private final long budgetBytes;
    private final long folderBudgetBytes;
    private final AtomicInteger turn = new AtomicInteger();
    private final AtomicBoolean closed = new AtomicBoolean();

    DiskDriver(
            List<Path> paths,
            long budgetBytes,
            DiskIo.Provider provider,
            Function<Path, Table> tables,
            LongSupplier clock)
            throws IOException {
        this.budgetBytes = budgetBytes;
        folderBudgetBytes = budgetBytes / paths.size();
        try {
            for (Path path : paths) {
                DiskIo io = provider.start();
                try {
                    folders.add(new Folder(path, folderBudgetBytes, io, tables, clock, figures));
                } catch (IOException | RuntimeException e) {
                    io.close();
                    throw new IOException("the folder " + path + " cannot hold the disk tier: " + reason(e), e);
                }
            }
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    public static DiskDriver open(List<Path> paths, long budgetBytes, boolean ioUring) throws IOException {
        DiskIo.Provider provider = !ioUring
                ? BlockingIo::new
                : ServiceLoader.load(DiskIo.Provider.class, DiskDriver.class.getClassLoader())
                        .findFirst()
                        .orElseThrow(() -> new IOException("io_uring needs kvbridge-store-uring on the class path"));
        return new DiskDriver(paths, budgetBytes, provider, Table::new, System::nanoTime);
    }

    private static String reason(Exception failure) {
        return switch (failure) {
            case FileAlreadyExistsException e -> e.getFile() + " is not a folder";
            case AccessDeniedException e -> "this user may not write " + e.getFile();
            default ->
                failure.getClass() == IOException.class ? String.valueOf(failure.getMessage()) : failure.toString();
        };
    }

    @Override
    public String name() {
        return "disk";
    }

    @Override
    public boolean shared() {
        return false;
    }

    @Override
    public BitSet find(List<Entry> entries) {
        BitSet found = new BitSet(entries.size());
        int position = 0;
        for (Entry entry : entries) {
            found.set(position++, holder(entry) != null);
        }
        return found;
    }

    private @Nullable Folder holder(Entry entry) {
        for (Folder folder : folders) {
            if (folder.slots.has(entry)) {
                return folder;
            }
        }
        return null;
    }

    @Override
    public void read(List<EntryBuffer> buffers) {
        for (EntryBuffer buffer : buffers) {
            Folder folder = closed.get() ? null : holder(buffer.entry());
            if (folder == null) {
                buffer.end(false);
            } else {
                folder.read(buffer);
            }
        }
    }

    @Override
    public void write(List<EntryBuffer> buffers) {
        for (EntryBuffer buffer : buffers) {
            Entry entry = buffer.entry();
            if (closed.get()) {
                buffer.end(false);
            } else if (folders.stream().anyMatch(folder -> folder.slots.use(entry))) {
                buffer.end(true);
            } else if (entry.bytes() > folderBudgetBytes) {
                figures.trouble(
                        Count.OVERSIZED_ENTRIES,
                        folders,
                        "an entry of " + entry.bytes() + " bytes exceeds a folder's budget of " + folderBudgetBytes);
                buffer.end(false);
            } else {
                nextFolder().write(buffer);
            }
        }
    }

    /** The next that is well; if none is, simply the next. */
    private Folder nextFolder() {
        for (int tried = 1; ; tried++) {
            Folder folder = folders.get(Math.floorMod(turn.getAndIncrement(), folders.size()));
            if (folder.isWell() || tried > folders.size()) {
                return folder;
            }
        }
    }

    @Override
    public boolean remove(List<Entry> entries) {
        List<Entry> copy = List.copyOf(entries);
        List<Future<Boolean>> removals =
                folders.stream().map(folder -> folder.remove(copy)).toList();
        long deadline = System.nanoTime() + WAIT_FOR_DISK.toNanos();
        boolean sure = true;
        for (int i = 0; i < folders.size(); i++) {
            sure &= await(removals.get(i), deadline, false, Count.REMOVE_ERRORS, folders.get(i));
        }
        return sure;
    }

    private <T> T await(Future<T> work, long deadline, T otherwise, Count errors, Folder folder) {
        try {
            return work.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException e) {
            figures.trouble(errors, folder, Objects.requireNonNullElse(e.getCause(), e));
        } catch (TimeoutException e) {
            figures.trouble(errors, folder, "the disk has not answered in " + WAIT_FOR_DISK.toSeconds() + " s");
        }
        return otherwise;
    }

    /** Takes one entry from each folder in turn, as they were written. */
    @Override
    public Iterator<Entry> entries() {
        Queue<Iterator<Entry>> turns = new ArrayDeque<>();
        for (Folder folder : folders) {
            turns.add(folder.slots.newestFirst().stream()
                    .flatMap(segment -> await(
                            folder.entriesOf(segment),
                            System.nanoTime() + WAIT_FOR_DISK.toNanos(),
                            List.<Entry>of(),
                            Count.READ_ERRORS,
                            folder)
                            .stream())
                    .iterator());
        }
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                while (!turns.isEmpty() && !turns.element().hasNext()) {
                    turns.remove();
                }
                return !turns.isEmpty();
            }

            @Override
            public Entry next() {
                if (!hasNext()) {
                    throw new NoSuchElementException();
                }
                Iterator<Entry> folder = turns.remove();
                turns.add(folder);
                return folder.next();
            }
        };
    }

    @Override
    public SortedMap<String, Long> figures() {
        SortedMap<String, Long> all = figures.snapshot();
        all.put("budgetBytes", budgetBytes);
        folders.forEach(folder -> folder.addFiguresTo(all));
        return all;
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        List<CompletableFuture<Void>> closings = folders.stream()
                .map(folder -> CompletableFuture.runAsync(
                        () -> folder.close(WAIT_FOR_WRITES),
                        task -> Thread.ofPlatform()
                                .daemon()
                                .name("kvbridge-disk-close")
                                .start(task)))
                .toList();
        CompletableFuture.allOf(closings.toArray(CompletableFuture<?>[]::new))
                .completeOnTimeout(null, WAIT_FOR_CLOSE.toNanos(), TimeUnit.NANOSECONDS)
                .join();
    }
}
