package io.kvbridge.store.internal.key;

import io.kvbridge.kv.EntryLayout;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.SortedMap;

/**
 * Hashes one namespace's keys. Each kind of input begins with a byte of its own, and every text with its length,
 * so no two inputs read alike.
 */
public final class KeyMaker {
    public static final int MAX_KEYS = 1 << 20;

    private static final int SPAN_ENTRIES = 16;
    private static final byte ROOT = 1;
    private static final byte TOKENS = 2;
    private static final byte HASH = 3;
    private static final byte LOOSE_HASH = 4;
    private static final byte RUN_ENTRY = 5;
    private static final byte RUN_SPAN = 6;

    private final byte[] root;
    private final long entryBytes;
    private final String tenant;

    public KeyMaker(SortedMap<String, String> terms, int entryTokens, long entryBytes, String tenant) {
        this.entryBytes = entryBytes(entryBytes);
        this.tenant = tenant;
        MessageDigest sha = sha256();
        sha.update(ByteBuffer.allocate(13)
                .put(ROOT)
                .putInt(entryTokens)
                .putLong(entryBytes)
                .flip());
        terms.forEach((name, value) -> {
            update(sha, name);
            update(sha, value);
        });
        root = sha.digest();
    }

    public static long entryBytes(long bytes) {
        if (bytes < 1 || bytes > Entry.MAX_BYTES) {
            throw new IllegalArgumentException("an entry must have from 1 byte to 1 GiB, but has " + bytes + " bytes");
        }
        return bytes;
    }

    /** Returns the name if a tenant may have it. */
    public static String tenant(String name) {
        if (name.getBytes(StandardCharsets.UTF_8).length > Entry.MAX_TENANT_BYTES
                || name.codePoints()
                        .anyMatch(c -> Character.isISOControl(c) || Character.getType(c) == Character.SURROGATE)) {
            throw new IllegalArgumentException(
                    "a tenant's name must be one line of at most " + Entry.MAX_TENANT_BYTES + " bytes");
        }
        return name;
    }

    public long entryBytes() {
        return entryBytes;
    }

    public List<Entry> chain(int[] tokens, int entryTokens, NavigableMap<Integer, byte[]> inputs) {
        if (!inputs.isEmpty() && (inputs.firstKey() < 0 || inputs.lastKey() >= tokens.length)) {
            throw new IllegalArgumentException("inputs must begin within the prompt's " + tokens.length
                    + " tokens, but begin at " + inputs.keySet());
        }
        int count = checkedCount(tokens.length / entryTokens);
        List<Entry> chain = new ArrayList<>(count);
        MessageDigest sha = sha256();
        ByteBuffer ids = ByteBuffer.allocate(count == 0 ? 0 : Math.multiplyExact(entryTokens, Integer.BYTES));
        byte[] last = root;
        for (int start = 0; chain.size() < count; start += entryTokens) {
            sha.update(TOKENS);
            sha.update(last);
            ids.asIntBuffer().put(tokens, start, entryTokens);
            sha.update(ids.array());
            inputs.subMap(start, start + entryTokens).forEach((position, hash) -> {
                sha.update(ByteBuffer.allocate(8)
                        .putInt(position)
                        .putInt(hash.length)
                        .flip());
                sha.update(hash);
            });
            last = sha.digest();
            append(chain, last, true);
        }
        return chain;
    }

    public List<Entry> scope(List<byte[]> hashes, boolean fromPromptStart) {
        List<Entry> chain = new ArrayList<>(checkedCount(hashes.size()));
        MessageDigest sha = sha256();
        for (byte[] hash : hashes) {
            if (hash.length == 0) {
                throw new IllegalArgumentException("hash " + chain.size() + " is empty");
            }
            sha.update(fromPromptStart ? HASH : LOOSE_HASH);
            sha.update(root);
            append(chain, sha.digest(hash), fromPromptStart);
        }
        return chain;
    }

    /**
     * Many prompts share their first entry, so it is a span by itself. Otherwise one node would get all their first
     * spans.
     */
    private void append(List<Entry> chain, byte[] digest, boolean inSpans) {
        Key key = Key.read(ByteBuffer.wrap(digest));
        int depth = chain.size();
        boolean beginsSpan = !inSpans || depth == 0 || depth % SPAN_ENTRIES == 1;
        chain.add(new Entry(
                key,
                entryBytes,
                tenant,
                beginsSpan ? key.word0() : chain.getLast().span(),
                depth));
    }

    /** The first entries of a window's or a state's run, for the prefix that ends with {@code end}. */
    public static List<Entry> run(Entry end, EntryLayout.Run run, int count) {
        MessageDigest sha = sha256();
        List<Entry> entries = new ArrayList<>(count);
        long span = 0;
        for (int index = 0; index < count; index++) {
            if (index % SPAN_ENTRIES == 0) {
                update(sha, RUN_SPAN, run, index);
                span = ByteBuffer.wrap(sha.digest(ByteBuffer.allocate(Long.BYTES)
                                .putLong(end.span())
                                .array()))
                        .getLong();
            }
            update(sha, RUN_ENTRY, run, index);
            byte[] digest =
                    sha.digest(end.key().write(ByteBuffer.allocate(Key.BYTES)).array());
            entries.add(new Entry(
                    Key.read(ByteBuffer.wrap(digest)),
                    entryBytes(run.entryBytes()),
                    end.tenant(),
                    span,
                    end.depth() + 1 + index));
        }
        return entries;
    }

    /** 64 bits of a text's SHA-256. */
    public static long shortHash(String text) {
        return ByteBuffer.wrap(sha256().digest(text.getBytes(StandardCharsets.UTF_8)))
                .getLong();
    }

    private static void update(MessageDigest sha, byte kind, EntryLayout.Run run, int index) {
        sha.update(ByteBuffer.allocate(5).put(kind).putInt(index).flip());
        update(sha, run.name());
    }

    /**
     * Hashes the characters themselves, since UTF-8 would turn every lone surrogate into one and the same byte.
     */
    private static void update(MessageDigest sha, String text) {
        ByteBuffer bytes = ByteBuffer.allocate(Integer.BYTES + Character.BYTES * text.length())
                .putInt(text.length());
        bytes.asCharBuffer().put(text);
        sha.update(bytes.array());
    }

    private static int checkedCount(int keys) {
        if (keys > MAX_KEYS) {
            throw new IllegalArgumentException(
                    "a prompt may have " + MAX_KEYS + " entries, but has " + keys + "; put more tokens in each");
        }
        return keys;
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every JDK has SHA-256", e);
        }
    }
}
