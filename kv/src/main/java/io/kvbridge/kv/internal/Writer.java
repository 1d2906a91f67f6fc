package io.kvbridge.kv.internal;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.function.Consumer;

/** Builds a message of numbers, byte strings and lists, for a {@link Reader}. */
public final class Writer {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    /** A number that is not negative: 7 bits a byte, lowest first. */
    public Writer number(long value) {
        long rest = value;
        for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
            out.write((int) (rest & 0x7F) | 0x80);
        }
        out.write((int) rest);
        return this;
    }

    public Writer flag(boolean value) {
        return number(value ? 1 : 0);
    }

    public Writer bytes(byte[] value) {
        number(value.length);
        out.writeBytes(value);
        return this;
    }

    public Writer text(String value) {
        return bytes(value.getBytes(StandardCharsets.UTF_8));
    }

    public <T> Writer list(Collection<T> items, Consumer<T> write) {
        number(items.size());
        items.forEach(write);
        return this;
    }

    public Writer numbers(Collection<? extends Number> values) {
        return list(values, value -> number(value.longValue()));
    }

    public byte[] toBytes() {
        return out.toByteArray();
    }
}
