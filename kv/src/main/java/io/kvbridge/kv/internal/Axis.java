package io.kvbridge.kv.internal;

/**
 * One level of a named axis. Several levels may share a name, as the digits of one index.
 *
 * @param step how far the index moves from one position of this level to the next: 1 for the innermost level
 * @param stride the distance in bytes between those positions
 */
public record Axis(String name, int size, int step, long stride) {
    public static final String BLOCK = "block";
    public static final String LAYER = "layer";
    public static final String KV = "kv";
    public static final String HEAD = "head";
    public static final String TOKEN = "token";

    public Axis {
        if (size < 1 || step < 1 || stride < 0) {
            throw new IllegalArgumentException("the axis '" + name + "' has size " + size + " and stride " + stride);
        }
    }

    /** Which of this level's positions an index falls on. */
    int position(int index) {
        return index / step % size;
    }
}
