package io.kvbridge.store.spi;

import java.nio.ByteBuffer;
import java.util.HexFormat;

/** An entry's SHA-256, as four big-endian words. */
public record Key(long word0, long word1, long word2, long word3) {
    public static final int BYTES = 32;

    /** Reads a key from a big-endian buffer. */
    public static Key read(ByteBuffer in) {
        return new Key(in.getLong(), in.getLong(), in.getLong(), in.getLong());
    }

    /** Writes this key to a big-endian buffer. */
    public ByteBuffer write(ByteBuffer out) {
        return out.putLong(word0).putLong(word1).putLong(word2).putLong(word3);
    }

    @Override
    public String toString() {
        return HexFormat.of().formatHex(write(ByteBuffer.allocate(BYTES)).array());
    }
}
