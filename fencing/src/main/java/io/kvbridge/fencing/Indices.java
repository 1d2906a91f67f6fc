package io.kvbridge.fencing;

import java.util.Arrays;
import java.util.BitSet;
import java.util.StringJoiner;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** An ordered list of distinct block or plane numbers: a range, or a shared stretch of an array. Immutable. */
public final class Indices {
    /** As a multiplier, it spreads neighbouring numbers evenly over a hash table. */
    private static final int GOLDEN_RATIO = 0x9E3779B9;

    private final int @Nullable [] values;
    private final int first;
    private final int size;

    private Indices(int @Nullable [] values, int first, int size) {
        this.values = values;
        this.first = first;
        this.size = size;
    }

    /** The numbers from {@code from} up to, but without, {@code to}, which must lie within {@code bound}. */
    public static Indices range(int from, int to, int bound, String noun) {
        if (from < 0 || from > to || to > bound) {
            throw new IllegalArgumentException(
                    "the " + noun + " range " + from + " to " + to + " does not lie within 0 to " + bound);
        }
        return new Indices(null, from, to - from);
    }

    /** Takes the array over, after checking that its values are distinct and less than {@code bound}. */
    public static Indices of(int[] values, int bound, String noun) {
        boolean ascending = true;
        for (int i = 0; i < values.length; i++) {
            if (values[i] < 0 || values[i] >= bound) {
                throw new IllegalArgumentException(
                        noun + " " + values[i] + " is out of range: there are " + bound + ", counted from 0");
            }
            ascending &= i == 0 || values[i] > values[i - 1];
        }
        int repeated = ascending ? -1 : repeatedValue(values, bound);
        if (repeated >= 0) {
            throw new IllegalArgumentException(noun + " " + repeated + " is named twice");
        }
        return new Indices(values, 0, values.length);
    }

    /** Takes over an array whose values are known to be distinct. */
    static Indices distinct(int[] values) {
        return new Indices(values, 0, values.length);
    }

    /** A value that occurs twice, or -1. It uses a bitmap, or a hash table where that is smaller. */
    private static int repeatedValue(int[] values, int bound) {
        if (values.length < bound / 256) {
            int bits = Integer.SIZE + 2 - Integer.numberOfLeadingZeros(values.length);
            int[] valuesPlusOne = new int[1 << bits];
            for (int value : values) {
                int slot = (value * GOLDEN_RATIO) >>> (Integer.SIZE - bits);
                for (; valuesPlusOne[slot] != 0; slot = (slot + 1) & (valuesPlusOne.length - 1)) {
                    if (valuesPlusOne[slot] == value + 1) {
                        return value;
                    }
                }
                valuesPlusOne[slot] = value + 1;
            }
            return -1;
        }
        BitSet seen = new BitSet(bound);
        for (int value : values) {
            if (seen.get(value)) {
                return value;
            }
            seen.set(value);
        }
        return -1;
    }

    public int size() {
        return size;
    }

    public int get(int position) {
        return values == null ? first + position : values[first + position];
    }

    /** The array whose stretch from {@link #first} on this is, not to be changed; null for a range. */
    public int @Nullable [] array() {
        return values;
    }

    /** The start of the range, or of the stretch of the array. */
    public int first() {
        return first;
    }

    /**
     * The values at these positions, which the caller has checked against {@link #size}. A range copies nothing.
     */
    public Indices select(Indices positions) {
        if (positions.values == null) {
            return new Indices(values, first + positions.first, positions.size);
        }
        int[] picked = new int[positions.size];
        Arrays.setAll(picked, i -> get(positions.get(i)));
        return new Indices(picked, 0, picked.length);
    }

    public int[] toArray() {
        int[] copy = new int[size];
        Arrays.setAll(copy, this::get);
        return copy;
    }

    public boolean contains(int value) {
        return values == null ? value >= first && value - first < size : anyMatch(other -> other == value);
    }

    private boolean anyMatch(IntPredicate test) {
        for (int i = 0; i < size; i++) {
            if (test.test(get(i))) {
                return true;
            }
        }
        return false;
    }

    boolean anyIn(BitSet set) {
        return (values == null && size > 1) ? !set.get(first, first + size).isEmpty() : anyMatch(set::get);
    }

    void addTo(BitSet set) {
        if (values == null) {
            set.set(first, first + size);
            return;
        }
        for (int i = 0; i < size; i++) {
            set.set(values[first + i]);
        }
    }

    /** A test for a common value, to be put to many other lists at a cost that follows their sizes alone. */
    Predicate<Indices> intersection() {
        return new Predicate<>() {
            private @Nullable BitSet members;

            @Override
            @SuppressWarnings("ReferenceEquality") // stretches of the very same array, or two ranges
            public boolean test(Indices other) {
                if (values == other.values) {
                    return Math.max(first, other.first) < Math.min(first + size, other.first + other.size);
                }
                if (members == null) {
                    members = new BitSet();
                    addTo(members);
                }
                return other.anyIn(members);
            }
        };
    }

    /** Equal lists are the same range, or the same stretch of the very same array. No values are compared. */
    @Override
    @SuppressWarnings("ReferenceEquality")
    public boolean equals(@Nullable Object other) {
        return other instanceof Indices that && values == that.values && first == that.first && size == that.size;
    }

    @Override
    public int hashCode() {
        return (System.identityHashCode(values) * 31 + first) * 31 + size;
    }

    @Override
    public String toString() {
        if (values == null && size > 1) {
            return first + ".." + (first + size - 1);
        }
        StringJoiner text = new StringJoiner(", ", "[", size > 8 ? ", and " + (size - 8) + " more]" : "]");
        for (int i = 0; i < Math.min(size, 8); i++) {
            text.add(Integer.toString(get(i)));
        }
        return text.toString();
    }

    /** Throws {@link IllegalArgumentException} unless every value is less than {@code bound}. */
    public void requireBelow(int bound, String noun) {
        if (values == null ? first + size > bound : anyMatch(value -> value >= bound)) {
            throw new IllegalArgumentException(
                    "a " + noun + " of " + this + " is out of range: there are " + bound + ", counted from 0");
        }
    }
}
