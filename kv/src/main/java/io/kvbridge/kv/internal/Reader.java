package io.kvbridge.kv.internal;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/**
 * Reads what a {@link Writer} wrote. A malformed message throws {@link IllegalArgumentException}. Bytes after the last
 * field are ignored, so that later versions can add fields.
 */
public final class Reader {
    private final byte[] message;
    private int position;

    public Reader(byte[] message) {
        this.message = message;
    }

    public long number() {
        long value = 0;
        for (int shift = 0; shift < 63 && position < message.length; shift += 7) {
            byte next = message[position++];
            value |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return value;
            }
        }
        throw malformed();
    }

    public int integer() {
        return atMost(Integer.MAX_VALUE);
    }

    public boolean flag() {
        return atMost(1) == 1;
    }

    public byte[] bytes() {
        int length = length();
        position += length;
        return Arrays.copyOfRange(message, position - length, position);
    }

    public String text() {
        return new String(bytes(), StandardCharsets.UTF_8);
    }

    public <T> List<T> list(Supplier<T> read) {
        List<T> items = new ArrayList<>();
        for (int left = length(); left > 0; left--) {
            items.add(read.get());
        }
        return List.copyOf(items);
    }

    private int length() {
        int length = integer();
        if (length > message.length - position) {
            throw malformed();
        }
        return length;
    }

    private int atMost(int most) {
        long value = number();
        if (value > most) {
            throw malformed();
        }
        return (int) value;
    }

    private IllegalArgumentException malformed() {
        return new IllegalArgumentException(
                "a message of " + message.length + " bytes is malformed at byte " + position);
    }
}
