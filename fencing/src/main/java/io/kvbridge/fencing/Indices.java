package io.kvbridge.fencing;

import java.util.Arrays;
import java.util.BitSet;
import java.util.StringJoiner;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** An ordered list of distinct block or plane numbers: a range, or a shared stretch of an array. Immutable. */
public final class Indices {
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

    private static int repeatedValue(int[] values, int bound) {
        if (values.length < bound / 1024) {
            int[] sorted = values.clone();
            Arrays.sort(sorted);
            for (int i = 1; i < sorted.length; i++) {
                if (sorted[i] == sorted[i - 1]) {
                    return sorted[i];
                }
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

    /** The values at these positions, which the caller has checked against {@link #size}. A range copies nothing. */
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

    boolean anyMatch(IntPredicate test) {
        for (int i = 0; i < size; i++) {
            if (test.test(get(i))) {
                return true;
            }
        }
        return false;
    }

    boolean anyIn(BitSet set) {
        return values == null ? !set.get(first, first + size).isEmpty() : anyMatch(set::get);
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
}
