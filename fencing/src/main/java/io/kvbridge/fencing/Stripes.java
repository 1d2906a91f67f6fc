package io.kvbridge.fencing;

import org.jspecify.annotations.Nullable;

/**
 * A strided byte range: {@code count} runs of {@code length} bytes, the first at {@code offset} and each {@code stride}
 * after the last. Runs that touch are merged and every empty range is equal, so equal bytes make equal values.
 */
public record Stripes(long offset, long length, long stride, long count) {
    /** Keeps every sum of two positions far from overflow. */
    public static final long MAX_END = 1L << 60;

    /** Every byte of a block, however long the block is. */
    public static final Stripes WHOLE = contiguous(0, MAX_END);

    public Stripes {
        if (offset < 0 || length < 0 || count < 0 || (count > 1 && stride < length)) {
            throw new IllegalArgumentException(
                    "a byte range needs an offset, length and count of 0 or more and a stride of at least its length,"
                            + " but got " + describe(offset, length, stride, count));
        }
        if (length == 0 || count == 0) {
            offset = 0;
            length = 0;
            count = 1;
        }
        if (offset > MAX_END - length || (count > 1 && count - 1 > (MAX_END - offset - length) / stride)) {
            throw new IllegalArgumentException(
                    "the byte range ends past 2^60: " + describe(offset, length, stride, count));
        }
        if (count == 1 || stride == length) {
            length *= count;
            stride = length;
            count = 1;
        }
    }

    public static Stripes contiguous(long offset, long length) {
        return new Stripes(offset, length, length, 1);
    }

    public boolean isWhole() {
        return length == MAX_END;
    }

    public long bytes() {
        return length * count;
    }

    /** The position just past the last byte. */
    public long end() {
        return offset + (count - 1) * stride + length;
    }

    /**
     * Takes {@code inner} out of this range's bytes, counted as if they lay side by side.
     *
     * @throws IllegalArgumentException if it does not fit, or if the result would need a second stride
     */
    public Stripes select(Stripes inner) {
        if (inner.isWhole()) {
            return this;
        }
        if (inner.end() > bytes()) {
            throw new IllegalArgumentException(inner + " does not fit in " + bytes() + " bytes");
        }
        if (inner.length == 0) {
            return inner;
        }
        long within = inner.offset % length;
        long start = offset + inner.offset / length * stride + within;
        if (within + inner.end() - inner.offset <= length) {
            return new Stripes(start, inner.length, inner.stride, inner.count);
        }
        if (within + inner.length <= length && inner.stride % length == 0) {
            return new Stripes(start, inner.length, inner.stride / length * stride, inner.count);
        }
        if (inner.count == 1 && within == 0 && inner.length % length == 0) {
            return new Stripes(start, length, stride, inner.length / length);
        }
        throw new IllegalArgumentException(
                inner + " cuts across the runs of " + this + "; take it from a view of whole blocks instead");
    }

    /** The one range that this and a later one make up together; null if they make up none. */
    @Nullable
    Stripes followedBy(Stripes next) {
        if (count == next.count && (count == 1 || stride == next.stride) && offset + length == next.offset) {
            return new Stripes(offset, length + next.length, stride, count);
        }
        boolean continues = count > 1 && length == next.length && stride == next.stride;
        return continues && offset + count * stride == next.offset
                ? new Stripes(offset, length, stride, count + next.count)
                : null;
    }

    /** Whether the two share a byte. Exact, and logarithmic in the strides whatever the counts. */
    public boolean overlaps(Stripes other) {
        if (length == 0 || other.length == 0 || end() <= other.offset || other.end() <= offset) {
            return false;
        }
        // Only the runs that reach into the other's span can meet it, and within the span the other is periodic.
        long first = Math.max(0, Math.floorDiv(other.offset - offset - length, stride) + 1);
        long last = Math.min(count - 1, (other.end() - 1 - offset) / stride);
        if (first > last) {
            return false;
        }
        long reach = length + other.length - 1;
        if (reach >= other.stride) {
            return true;
        }
        long phase = Math.floorMod(offset + first * stride + length - 1 - other.offset, other.stride);
        return dipsBelow(reach, phase, stride % other.stride, other.stride, last - first + 1);
    }

    /** Whether {@code (start + i * step) % modulus < bound} for some {@code i < terms}, by Euclid's descent. */
    private static boolean dipsBelow(long bound, long start, long step, long modulus, long terms) {
        while (terms > 0) {
            if (start < bound) {
                return true;
            }
            if (step == 0) {
                return false;
            }
            if (step > modulus / 2) {
                // Mirrored about the target, the sequence climbs by the smaller step.
                start = modulus + bound - 1 - start;
                step = modulus - step;
            }
            // It can dip only just after a wrap, and those values form a like sequence modulo the step.
            terms = (start + (terms - 1) * step) / modulus;
            long nextStep = Math.floorMod(-modulus, step);
            start = Math.floorMod(start - modulus, step);
            modulus = step;
            step = nextStep;
        }
        return false;
    }

    @Override
    public String toString() {
        return isWhole() ? "all bytes" : describe(offset, length, stride, count);
    }

    private static String describe(long offset, long length, long stride, long count) {
        String run = length + " bytes at " + offset;
        return count == 1 ? run : count + " runs of " + run + " with stride " + stride;
    }
}
