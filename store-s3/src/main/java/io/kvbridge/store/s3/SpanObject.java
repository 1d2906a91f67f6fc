package io.kvbridge.store.s3;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryHeader;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An object with up to 16 entries of one span and size, each after its header. Its name says which, so a listing
 * is the index, and two nodes that write the same entries write the same object.
 *
 * @param name within the tier's prefix: {@code SPAN/FINGERPRINTS.ENTRY_BYTES}
 */
record SpanObject(String name, long entryBytes, int count) {
    static final int MAX_ENTRIES = 16;

    private static final int FINGERPRINT_CHARS = 11;
    private static final int FOLDER_CHARS = 17;
    private static final Pattern NAME = Pattern.compile("[0-9a-f]{16}/((?:[\\w-]{11}){1,16})\\.([1-9]\\d{0,9})");

    static SpanObject of(List<Entry> entries) {
        Entry first = entries.getFirst();
        String fingerprints = entries.stream().map(SpanObject::fingerprint).collect(Collectors.joining());
        return new SpanObject(folder(first.span()) + fingerprints + "." + first.bytes(), first.bytes(), entries.size());
    }

    static @Nullable SpanObject parse(String name) {
        Matcher parts = NAME.matcher(name);
        return parts.matches()
                ? new SpanObject(
                        name, Long.parseLong(parts.group(2)), parts.group(1).length() / FINGERPRINT_CHARS)
                : null;
    }

    /** How the names of all objects of a span begin. */
    static String folder(long span) {
        return HexFormat.of().toHexDigits(span) + "/";
    }

    /** The name of an object that held this entry alone. */
    static String nameOf(Entry entry) {
        return of(List.of(entry)).name;
    }

    /** The key's first 8 bytes. The header has the rest. */
    static String fingerprint(Entry entry) {
        return Base64.getUrlEncoder()
                .withoutPadding()
                .encodeToString(ByteBuffer.allocate(Long.BYTES)
                        .putLong(entry.key().word0())
                        .array());
    }

    /** {@link #nameOf} its entries, in order. */
    List<String> entryNames() {
        return IntStream.range(0, count)
                .map(position -> FOLDER_CHARS + position * FINGERPRINT_CHARS)
                .mapToObj(from -> name.substring(0, FOLDER_CHARS) + name.substring(from, from + FINGERPRINT_CHARS) + "."
                        + entryBytes)
                .toList();
    }

    /** Where the header of the entry at a position begins. */
    long offset(int position) {
        return position * (EntryHeader.BYTES + entryBytes);
    }

    long objectBytes() {
        return offset(count);
    }

    /** What counts against the budget. */
    long ownBytes() {
        return count * entryBytes;
    }
}
