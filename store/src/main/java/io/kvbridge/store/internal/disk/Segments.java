package io.kvbridge.store.internal.disk;

import io.kvbridge.store.spi.DiskIo;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import io.kvbridge.store.spi.Key;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The files of one folder: it finds, loads, makes and deletes them, and keeps {@link Slots} in step. Every call
 * may block on the disk.
 *
 * <p>A header leaves the disk before its key leaves the index, or else its segment is marked doubtful. So a key
 * that the index lacks cannot come back once {@link #sync} has returned.
 */
final class Segments {
    private final Path folder;
    private final Object device;
    private final Slots slots;
    private final DiskIo io;
    private final Function<Path, Table> tables;
    private final Figures figures;

    private volatile @Nullable FolderLock lock;
    private final AtomicBoolean folderUnsynced = new AtomicBoolean();
    private final AtomicInteger unloaded = new AtomicInteger();
    private final AtomicInteger attachments = new AtomicInteger();
    private long lastNumber;
    private boolean closed;

    private record Found(SegmentName name, FileTime written, int slots) {}

    Segments(Path folder, Slots slots, DiskIo io, Function<Path, Table> tables, Figures figures) throws IOException {
        this.folder = Files.isDirectory(folder) ? folder : Files.createDirectories(folder);
        this.device = Files.getAttribute(folder, "unix:dev");
        this.slots = slots;
        this.io = io;
        this.tables = tables;
        this.figures = figures;
    }

    /**
     * Locks and lists the folder, unless that is done and the folder is still the same. A folder that was emptied is
     * used again. One that is missing is not made again, nor is a bare mount point used: either could fill another
     * disk.
     *
     * @return whether there are now segments to {@link #loadAll}
     */
    synchronized boolean attach() throws IOException {
        FolderLock held = lock;
        if (held != null && held.stillGuardsFolder()) {
            return false;
        }
        if (held != null) {
            figures.trouble(
                    Count.WRITE_ERRORS, folder, "the folder was emptied or has vanished, and its entries are lost");
            detach();
        }
        if (closed || !device.equals(Files.getAttribute(folder, "unix:dev"))) {
            throw new IOException("its disk is no longer there");
        }
        lock = FolderLock.take(folder);
        attachments.incrementAndGet();
        try {
            folderUnsynced.set(true);
            for (Found found : list()) {
                if (slots.isFullOfSegments()) {
                    delete(Objects.requireNonNull(slots.oldest()));
                }
                unloaded.incrementAndGet();
                slots.add(new Segment(found.name, tables.apply(found.name.table()), found.slots));
            }
            while (slots.isOverBudget()) {
                delete(Objects.requireNonNull(slots.oldest()));
            }
            return true;
        } catch (IOException | RuntimeException e) {
            detach();
            throw e;
        }
    }

    /** Rises each time that the index is made anew. */
    int attachments() {
        return attachments.get();
    }

    /** The segments, oldest first. A file whose partner is missing is what a crash left, and is deleted. */
    private List<Found> list() throws IOException {
        Set<SegmentName> names = new HashSet<>();
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
            for (Path file : files) {
                SegmentName name = SegmentName.of(folder, file);
                if (name != null) {
                    names.add(name);
                    lastNumber = Math.max(lastNumber, name.number());
                }
            }
        } catch (DirectoryIteratorException e) {
            throw new IOException("it cannot be listed", e);
        }
        List<Found> found = new ArrayList<>();
        for (SegmentName name : names) {
            if (Files.exists(name.table()) && Files.exists(name.data())) {
                BasicFileAttributes data = Files.readAttributes(name.data(), BasicFileAttributes.class);
                int count = (int) Math.min(data.size() / name.entryBytes(), Segment.MAX_SLOTS);
                found.add(new Found(name, data.lastModifiedTime(), count));
            } else {
                Files.deleteIfExists(name.table());
                Files.deleteIfExists(name.data());
            }
        }
        found.sort(Comparator.comparing(Found::written).thenComparingLong(each -> each.name.number()));
        return found;
    }

    /** Reads the tables, the newest first. */
    void loadAll(BooleanSupplier stopped) {
        for (Segment segment : slots.newestFirst()) {
            if (unloaded.get() > 0 && !stopped.getAsBoolean()) {
                load(segment);
            }
        }
    }

    private void load(Segment segment) {
        synchronized (segment) {
            if (segment.loaded || segment.gone) {
                return;
            }
            segment.loaded = true;
            // Until its last header is in the index.
            segment.doubtful = true;
            try {
                openData(segment);
                byte[] headers = segment.table.readAll();
                int count = slots.beginLoad(segment);
                List<Integer> damaged = new ArrayList<>();
                for (int slot = 0; slot * EntryHeader.BYTES < headers.length; slot++) {
                    EntryHeader header = EntryHeader.parse(headers, slot * EntryHeader.BYTES);
                    if (header != null && slot < count && header.entry().bytes() == segment.entryBytes) {
                        slots.fill(new Slot(segment, slot), header);
                    } else if (!Table.isEmpty(headers, slot)) {
                        figures.trouble(
                                Count.DAMAGED_ENTRIES,
                                segment.name.table(),
                                "a header is damaged, or its entry is cut off");
                        damaged.add(slot);
                    }
                }
                for (int slot : damaged) {
                    segment.table.erase(slot);
                }
                slots.endLoad(segment);
                segment.doubtful = false;
            } catch (IOException | RuntimeException e) {
                figures.trouble(Count.READ_ERRORS, segment.name.table(), e);
            } finally {
                unloaded.decrementAndGet();
            }
        }
    }

    private void openData(Segment segment) throws IOException {
        boolean direct = takesDirectIo() && segment.entryBytes % BlockingIo.ALIGNMENT == 0;
        segment.opened(io.open(segment.name.data(), direct));
    }

    /**
     * An empty slot for one writer. Null if every slot is busy, or if there is none and the files may not grow.
     */
    synchronized Slots.@Nullable Claim claim(long bytes, boolean mayGrow) throws IOException {
        if (lock == null) {
            throw new IOException("the folder has vanished");
        }
        boolean grow = mayGrow;
        // The first sweep of each segment may find only entries that were used.
        for (int turns = 2 * slots.segmentCount() + 2; turns > 0; turns--) {
            Slots.Claim claim = slots.claim(bytes, grow);
            if (claim != null) {
                return claim;
            }
            Segment oldest = slots.oldest();
            if (grow && slots.hasRoomForSegment(bytes)) {
                create(bytes);
            } else if (oldest == null) {
                break;
            } else if (canSweep(oldest, bytes)) {
                slots.sweep(oldest);
            } else {
                grow |= slots.slotsOf(oldest) > 0;
                delete(oldest);
            }
        }
        return null;
    }

    private boolean canSweep(Segment segment, long bytes) {
        if (segment.entryBytes != bytes || slots.slotsOf(segment) == 0) {
            return false;
        }
        synchronized (segment) {
            load(segment);
            return !segment.doubtful && segment.table.exists() && Files.exists(segment.name.data());
        }
    }

    private void create(long bytes) throws IOException {
        SegmentName name = new SegmentName(folder, ++lastNumber, bytes);
        Segment segment = new Segment(name, tables.apply(name.table()), 0);
        segment.loaded = true;
        Files.createFile(name.data(), FolderLock.OWNER_ONLY);
        try {
            Files.createFile(name.table(), FolderLock.OWNER_ONLY);
            openData(segment);
        } catch (IOException | RuntimeException e) {
            Files.deleteIfExists(name.table());
            Files.deleteIfExists(name.data());
            throw e;
        }
        slots.add(segment);
        slots.sweep(segment);
    }

    /**
     * Takes an entry out, if the slot still holds it.
     *
     * @param evenIfStuck whether to forget it even if its header cannot be erased
     * @return whether the slot held it
     */
    boolean erase(Slot slot, Key key, boolean evenIfStuck) throws IOException {
        Segment segment = slot.segment();
        synchronized (segment) {
            if (!slots.holds(slot, key)) {
                return false;
            }
            segment.unsynced = true;
            try {
                segment.table.erase(slot.number());
            } catch (IOException e) {
                if (!evenIfStuck) {
                    throw e;
                }
                segment.doubtful = true;
                figures.trouble(Count.WRITE_ERRORS, segment.name.table(), e);
            }
            slots.empty(slot);
            return true;
        }
    }

    /**
     * Writes the header of an entry whose bytes are written, and makes it visible. False if its segment is gone.
     */
    boolean publish(Slots.Claim claim, EntryHeader header) throws IOException {
        Segment segment = claim.slot().segment();
        synchronized (segment) {
            if (segment.gone) {
                return false;
            }
            segment.table.write(claim.slot().number(), header.toBytes());
            slots.publish(claim, header);
            return true;
        }
    }

    /** Makes every erasure and deletion so far outlast a power failure. */
    void sync() throws IOException {
        for (Segment segment : slots.newestFirst()) {
            if (!syncTable(segment)) {
                synchronized (this) {
                    delete(segment);
                }
            }
        }
        if (folderUnsynced.getAndSet(false)) {
            try (FileChannel directory = FileChannel.open(folder)) {
                directory.force(true);
            } catch (IOException e) {
                folderUnsynced.set(true);
                throw e;
            }
        }
    }

    private boolean syncTable(Segment segment) {
        synchronized (segment) {
            if (segment.unsynced && !segment.gone && !segment.doubtful) {
                try {
                    segment.table.sync();
                    segment.unsynced = false;
                } catch (IOException e) {
                    // Linux drops the pages that it failed to write, so a second sync would succeed and mean nothing.
                    segment.doubtful = true;
                    figures.trouble(Count.WRITE_ERRORS, segment.name.table(), e);
                }
            }
            return !segment.doubtful;
        }
    }

    /** A segment's entries, newest first. */
    List<Entry> entriesOf(Segment segment) throws IOException {
        synchronized (segment) {
            load(segment);
            byte[] headers = segment.gone ? new byte[0] : segment.table.readAll();
            int count = headers.length / EntryHeader.BYTES;
            int hand = slots.handOf(segment);
            List<Entry> entries = new ArrayList<>();
            for (int back = 1; back <= count; back++) {
                EntryHeader header = EntryHeader.parse(headers, Math.floorMod(hand - back, count) * EntryHeader.BYTES);
                if (header != null && slots.has(header.entry())) {
                    entries.add(header.entry());
                }
            }
            return entries;
        }
    }

    /** If the table cannot be deleted, the segment stays as it was. */
    private void delete(Segment segment) throws IOException {
        synchronized (segment) {
            if (!segment.gone) {
                segment.table.delete();
                folderUnsynced.set(true);
                forget(segment, true);
                Files.deleteIfExists(segment.name.data());
            }
        }
    }

    private void forget(Segment segment, boolean evicted) {
        synchronized (segment) {
            slots.remove(segment, evicted);
            if (!segment.loaded) {
                unloaded.decrementAndGet();
            }
            try {
                segment.table.close();
            } catch (IOException e) {
                figures.trouble(Count.WRITE_ERRORS, segment.name.table(), e);
            }
            release(segment);
        }
    }

    void release(Segment segment) {
        try {
            segment.release();
        } catch (IOException e) {
            figures.trouble(Count.WRITE_ERRORS, segment.name.data(), e);
        }
    }

    private void detach() throws IOException {
        slots.newestFirst().forEach(segment -> forget(segment, false));
        try (FolderLock _ = lock) {
            lock = null;
        }
    }

    synchronized void close() throws IOException {
        closed = true;
        detach();
    }

    private boolean takesDirectIo() {
        FolderLock held = lock;
        return held != null && held.takesDirectIo();
    }

    void addFiguresTo(Map<String, Long> sums) {
        sums.merge("segmentsToScanNow", (long) unloaded.get(), Long::sum);
        sums.merge("directFoldersNow", takesDirectIo() ? 1L : 0L, Long::sum);
        sums.merge("lostFoldersNow", lock == null ? 1L : 0L, Long::sum);
    }
}
