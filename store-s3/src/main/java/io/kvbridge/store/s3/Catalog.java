package io.kvbridge.store.s3;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Figures;
import io.kvbridge.store.spi.Figures.Count;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the objects that hold entries, by listing their span, and remembers the latest answers.
 *
 * <p>All prompts that begin alike share a span, so a span may have more objects than one listing should carry.
 * In such a crowded span it asks for the objects that begin with the entry it lacks, and for the one in which it
 * last saw that entry.
 */
final class Catalog {
    static final int CROWDED = 100;

    private static final int MAX_REMEMBERED = 100_000;
    /**
     * For this long, what was seen counts as still there. Another node may have deleted it, which a read finds out.
     */
    private static final Duration FRESH = Duration.ofSeconds(5);

    private final Bucket bucket;
    private final @Nullable Duration expiry;
    private final Clock clock;
    private final Figures figures;

    private final SequencedMap<String, Place> places = new LinkedHashMap<>();
    private final SequencedMap<Long, Listing> listings = new LinkedHashMap<>();

    record Place(SpanObject object, int position, Instant written, Instant seen) {}

    private record Listing(Instant made, boolean crowded) {}

    Catalog(Bucket bucket, @Nullable Duration expiry, Clock clock, Figures figures) {
        this.bucket = bucket;
        this.expiry = expiry;
        this.clock = clock;
        this.figures = figures;
    }

    /**
     * Which of these entries of one span the bucket has.
     *
     * @param mayOverlook whether a listing of the last few seconds will do, though it lacks what others wrote since
     */
    BitSet find(List<Entry> entries, boolean mayOverlook) throws Bucket.Failure {
        Instant since = clock.instant().minus(FRESH);
        BitSet found = seenSince(entries, since);
        if (found.cardinality() == entries.size()) {
            return found;
        }
        long span = entries.getFirst().span();
        Listing listing = listingOf(span);
        if (listing == null || listing.made.isBefore(since) || !(listing.crowded || mayOverlook)) {
            listing = new Listing(clock.instant(), list(SpanObject.folder(span)));
            synchronized (this) {
                remember(listings, span, listing);
            }
            found = seenSince(entries, since);
        }
        for (int lacking; listing.crowded && (lacking = found.nextClearBit(0)) < entries.size(); ) {
            Entry entry = entries.get(lacking);
            Place last = placeOf(entry);
            if (last != null) {
                list(last.object.name());
            }
            if (seenSince(List.of(entry), since).isEmpty()) {
                list(SpanObject.folder(span) + SpanObject.fingerprint(entry));
            }
            found.or(seenSince(entries, since));
            if (!found.get(lacking)) {
                break;
            }
        }
        return found;
    }

    /** Returns whether there is more. */
    private boolean list(String prefix) throws Bucket.Failure {
        Bucket.Page page = bucket.list(prefix, CROWDED, null);
        for (Bucket.Listed listed : page.objects()) {
            SpanObject object = SpanObject.parse(listed.name());
            if (object != null && object.objectBytes() != listed.bytes()) {
                discard(object, "has the wrong size");
            } else if (object != null) {
                add(object, listed.written());
            }
        }
        return page.nextToken() != null;
    }

    private BitSet seenSince(List<Entry> entries, Instant since) {
        BitSet found = new BitSet();
        for (int i = 0; i < entries.size(); i++) {
            Place place = placeOf(entries.get(i));
            found.set(i, place != null && !place.seen.isBefore(since));
        }
        return found;
    }

    private synchronized @Nullable Listing listingOf(long span) {
        return listings.get(span);
    }

    /** Where the entry was last seen, however long ago, unless it has expired. */
    synchronized @Nullable Place placeOf(Entry entry) {
        Place place = places.get(SpanObject.nameOf(entry));
        return place == null || hasExpired(place.written) ? null : place;
    }

    boolean hasExpired(Instant written) {
        return expiry != null && written.plus(expiry).isBefore(clock.instant());
    }

    synchronized void add(SpanObject object, Instant written) {
        int position = 0;
        for (String name : hasExpired(written) ? List.<String>of() : object.entryNames()) {
            remember(places, name, new Place(object, position++, written, clock.instant()));
        }
    }

    synchronized void forget(SpanObject object) {
        for (String name : object.entryNames()) {
            places.computeIfPresent(name, (_, place) -> place.object.equals(object) ? null : place);
        }
    }

    /** Deletes a damaged object, so that its entries can be written again. */
    void discard(SpanObject object, String fault) {
        figures.trouble(Count.DAMAGED_ENTRIES, bucket, "the object " + object.name() + " " + fault);
        try {
            bucket.delete(List.of(object.name()));
        } catch (Bucket.Failure e) {
            figures.trouble(Count.REMOVE_ERRORS, bucket, e);
        }
        forget(object);
    }

    private static <K, V> void remember(SequencedMap<K, V> map, K key, V value) {
        map.putLast(key, value);
        if (map.size() > MAX_REMEMBERED) {
            map.pollFirstEntry();
        }
    }
}
