package io.kvbridge.store.s3;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;

/** Fills buffers by ranged GETs, several at once, and checks each entry's key and checksum. */
final class Reads {
    private static final int THREADS = 16;
    /** One connection to S3 is slow, so a large object is read over several. */
    private static final long GET_BYTES = 8 << 20;

    private static final int CHUNK_BYTES = 128 << 10;

    final Workers workers;

    private final Bucket bucket;
    private final Catalog catalog;
    private final Figures figures;

    private record Wanted(Lent buffer, Catalog.Place place) {}

    private static final class Damaged extends IOException {
        private static final long serialVersionUID = 1;

        Damaged(String fault) {
            super(fault);
        }
    }

    Reads(Bucket bucket, Catalog catalog, Figures figures) {
        this.bucket = bucket;
        this.catalog = catalog;
        this.figures = figures;
        workers = new Workers("read", THREADS, figures, Count.READ_ERRORS, bucket);
    }

    /** Starts on buffers of one span. */
    void start(List<Lent> buffers) {
        List<Lent> unplaced = startPlaced(buffers, true);
        if (!unplaced.isEmpty()) {
            findAndStart(unplaced);
        }
    }

    private void findAndStart(List<Lent> buffers) {
        AtomicReference<List<Lent>> left = new AtomicReference<>(buffers);
        workers.start(
                () -> {
                    catalog.find(Lent.entries(buffers), false);
                    // From here on other threads may be filling them.
                    left.set(List.of());
                    left.set(startPlaced(buffers, false));
                },
                () -> Objects.requireNonNull(left.get()).forEach(buffer -> buffer.end(false)));
    }

    /** Starts on the buffers whose object is known, and returns the others. */
    private List<Lent> startPlaced(List<Lent> buffers, boolean mayLookAgain) {
        List<Wanted> placed = new ArrayList<>();
        List<Lent> unplaced = new ArrayList<>();
        for (Lent buffer : buffers) {
            Catalog.Place place = catalog.placeOf(buffer.entry());
            if (place == null) {
                unplaced.add(buffer);
            } else {
                placed.add(new Wanted(buffer, place));
            }
        }
        for (List<Wanted> range : Lent.runs(placed, Reads::continues)) {
            List<Lent> own = range.stream().map(Wanted::buffer).toList();
            AtomicBoolean gone = new AtomicBoolean();
            workers.start(() -> gone.set(!get(range)), () -> {
                if (gone.get() && mayLookAgain) {
                    // Another node may have written them again, in an object of another name.
                    findAndStart(own);
                } else {
                    own.forEach(buffer -> buffer.end(false));
                }
            });
        }
        return unplaced;
    }

    private static boolean continues(List<Wanted> range, Wanted next) {
        Catalog.Place last = range.getLast().place;
        return next.place.object().equals(last.object())
                && next.place.position() == last.position() + 1
                && (range.size() + 1) * last.object().entryBytes() <= GET_BYTES;
    }

    /** False if the object is no longer there, and no buffer was touched. */
    private boolean get(List<Wanted> range) throws IOException {
        Catalog.Place first = range.getFirst().place;
        SpanObject object = first.object();
        try {
            bucket.get(
                    object.name(), object.offset(first.position()), object.offset(range.size()), (body, deadline) -> {
                        byte[] chunk = new byte[(int) Math.min(CHUNK_BYTES, object.entryBytes())];
                        for (Wanted wanted : range) {
                            fill(wanted.buffer, body, chunk, deadline);
                        }
                    });
        } catch (Damaged e) {
            catalog.discard(object, String.valueOf(e.getMessage()));
        } catch (Bucket.Failure e) {
            if (e.status == 404) {
                catalog.forget(object);
                return false;
            } else if (e.status == 416) {
                catalog.discard(object, "is cut short");
            } else {
                throw e;
            }
        } catch (EOFException e) {
            // Either the object or the connection was cut. The next listing tells which.
            catalog.forget(object);
            throw e;
        }
        return true;
    }

    private void fill(Lent buffer, InputStream body, byte[] chunk, long deadline) throws IOException {
        Entry entry = buffer.entry();
        byte[] headerBytes = new byte[EntryHeader.BYTES];
        for (int done = 0; done < headerBytes.length; ) {
            done += readSome(body, headerBytes, done, headerBytes.length - done, deadline);
        }
        EntryHeader header = EntryHeader.parse(headerBytes, 0);
        if (header == null
                || !header.entry().key().equals(entry.key())
                || header.entry().bytes() != entry.bytes()) {
            throw new Damaged(header == null ? "has a damaged header" : "holds another entry than its name says");
        }
        for (long done = 0; done < entry.bytes(); ) {
            int count = readSome(body, chunk, 0, (int) Math.min(chunk.length, entry.bytes() - done), deadline);
            MemorySegment.copy(chunk, 0, buffer.memory(), ValueLayout.JAVA_BYTE, done, count);
            done += count;
        }
        if (EntryHeader.checksum(entry.key(), buffer.memory()) != header.checksum()) {
            throw new Damaged("has an entry that fails its checksum");
        }
        figures.add(Count.READ_ENTRIES, 1);
        figures.add(Count.READ_BYTES, entry.bytes());
        buffer.end(true);
    }

    private static int readSome(InputStream body, byte[] into, int offset, int most, long deadline) throws IOException {
        if (System.nanoTime() - deadline > 0) {
            throw new IOException("the server sends an object too slowly");
        }
        int count = body.read(into, offset, most);
        if (count < 0) {
            throw new EOFException("an object ended early");
        }
        return count;
    }
}
