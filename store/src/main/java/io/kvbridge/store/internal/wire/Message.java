package io.kvbridge.store.internal.wire;

import io.kvbridge.store.internal.key.KeyMaker;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Writes and reads the fields of one message, all big-endian. A reader ignores bytes after the last field that
 * it knows, so later versions can add fields.
 */
final class Message {
    private static final int ENTRY_BYTES = Key.BYTES + Long.BYTES + Integer.BYTES;

    private ByteBuffer bytes;

    private Message(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    static Message empty() {
        return new Message(ByteBuffer.allocate(128));
    }

    /**
     * Reads a whole message.
     *
     * @throws IllegalArgumentException if it is malformed
     */
    static <T> T read(byte[] bytes, Function<Message, T> fields) {
        try {
            return fields.apply(new Message(ByteBuffer.wrap(bytes)));
        } catch (BufferUnderflowException e) {
            throw new IllegalArgumentException("a message of the store is cut short at " + bytes.length + " bytes", e);
        }
    }

    byte[] toBytes() {
        return Arrays.copyOf(bytes.array(), bytes.position());
    }

    private ByteBuffer room(int more) {
        if (bytes.remaining() < more) {
            bytes = ByteBuffer.allocate(2 * bytes.capacity() + more).put(bytes.flip());
        }
        return bytes;
    }

    Message add(int value) {
        room(Integer.BYTES).putInt(value);
        return this;
    }

    Message add(boolean value) {
        room(1).put((byte) (value ? 1 : 0));
        return this;
    }

    Message addLong(long value) {
        room(Long.BYTES).putLong(value);
        return this;
    }

    Message add(Duration value) {
        return add((int) Math.ceilDiv(value.toNanos(), 1_000_000));
    }

    Message add(byte[] value) {
        add(value.length).room(value.length).put(value);
        return this;
    }

    Message add(String value) {
        return add(value.getBytes(StandardCharsets.UTF_8));
    }

    <T> Message add(Collection<T> items, Consumer<T> write) {
        add(items.size());
        items.forEach(write);
        return this;
    }

    Message add(Key key) {
        key.write(room(Key.BYTES));
        return this;
    }

    /** The entries of a message have one tenant and one size. */
    Message addEntries(List<Entry> entries) {
        add(entries.getFirst().tenant()).addLong(entries.getFirst().bytes()).add(entries.size());
        ByteBuffer out = room(entries.size() * ENTRY_BYTES);
        for (Entry entry : entries) {
            entry.key().write(out).putLong(entry.span()).putInt(entry.depth());
        }
        return this;
    }

    int integer(int least, int most) {
        int value = bytes.getInt();
        if (value < least || value > most) {
            throw new IllegalArgumentException(
                    "a message of the store has " + value + " where " + least + " to " + most + " belong");
        }
        return value;
    }

    boolean flag() {
        return bytes.get() != 0;
    }

    long number() {
        return bytes.getLong();
    }

    Duration duration() {
        return Duration.ofMillis(integer(0, (int) Question.MAX_DURATION.toMillis()));
    }

    byte[] array() {
        byte[] value = new byte[integer(0, bytes.remaining())];
        bytes.get(value);
        return value;
    }

    String text() {
        return new String(array(), StandardCharsets.UTF_8);
    }

    <T> List<T> list(Supplier<T> read) {
        List<T> items = new ArrayList<>();
        for (int left = integer(0, bytes.remaining()); left > 0; left--) {
            items.add(read.get());
        }
        return items;
    }

    Key key() {
        return Key.read(bytes);
    }

    List<Entry> entries() {
        String tenant = KeyMaker.tenant(text());
        long entryBytes = KeyMaker.entryBytes(number());
        Entry[] entries = new Entry[integer(1, Question.MAX_ENTRIES)];
        Arrays.setAll(entries, _ -> new Entry(key(), entryBytes, tenant, number(), integer(0, Integer.MAX_VALUE)));
        return Arrays.asList(entries);
    }
}
