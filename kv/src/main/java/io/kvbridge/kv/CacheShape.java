package io.kvbridge.kv;

import io.kvbridge.kv.internal.RankShape;
import io.kvbridge.kv.internal.Reader;
import io.kvbridge.kv.internal.ShapeCodec;
import io.kvbridge.kv.internal.Writer;
import org.jspecify.annotations.Nullable;

/**
 * Where each value lies in one rank's blocks, without any address. Engines exchange shapes in order to make a
 * {@link Handoff}; a {@link PromptClient} asks for them by itself. Immutable.
 */
public final class CacheShape {
    private static final int VERSION = 1;

    final RankShape shape;

    CacheShape(RankShape shape) {
        this.shape = shape;
    }

    /**
     * Reads what {@link #encode} wrote, in this or an earlier release.
     *
     * @throws IllegalArgumentException if the bytes are damaged, or of a later format
     */
    public static CacheShape decode(byte[] bytes) {
        Reader in = new Reader(bytes);
        int version = in.integer();
        if (version != VERSION) {
            throw new IllegalArgumentException(
                    "the cache's shape has format version " + version + ", and this kvbridge reads version " + VERSION);
        }
        return new CacheShape(ShapeCodec.decode(in.bytes()));
    }

    /** The bytes to send to a peer. They hold no secret. */
    public byte[] encode() {
        return new Writer().number(VERSION).bytes(ShapeCodec.encode(shape)).toBytes();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof CacheShape that && shape.digest().equals(that.shape.digest());
    }

    @Override
    public int hashCode() {
        return shape.digest().hashCode();
    }

    @Override
    public String toString() {
        return shape.toString();
    }
}
