package io.kvbridge.embed;

import io.kvbridge.Options;
import io.kvbridge.View;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;

/** Copies what the host passes by pointer, and checks what can be checked of it. */
final class Arguments {
    /** Above every limit of the API, and low enough that a wrong count cannot exhaust the heap. */
    private static final long MOST_BYTES = 1L << 28;

    private Arguments() {}

    static MemorySegment array(long address, long count, long itemBytes) {
        if (count < 0 || count > MOST_BYTES / itemBytes) {
            throw new IllegalArgumentException(
                    "an array has " + count + " items; it may have 0 to " + MOST_BYTES / itemBytes);
        }
        if (address == 0 && count > 0) {
            throw new IllegalArgumentException("an array of " + count + " items is a null pointer");
        }
        return MemorySegment.ofAddress(address).reinterpret(count * itemBytes);
    }

    /** Host memory that stays the host's. */
    static MemorySegment memory(long address, long bytes) {
        if (address <= 0 || bytes < 0) {
            throw new IllegalArgumentException(
                    "host memory cannot have the address " + address + " and " + bytes + " bytes");
        }
        return MemorySegment.ofAddress(address).reinterpret(bytes);
    }

    static byte[] bytes(long address, long count) {
        return array(address, count, 1).toArray(ValueLayout.JAVA_BYTE);
    }

    static int[] ints(long address, long count) {
        return array(address, count, Integer.BYTES).toArray(ValueLayout.JAVA_INT_UNALIGNED);
    }

    static long[] longs(long address, long count, int longsEach) {
        return array(address, count, (long) longsEach * Long.BYTES).toArray(ValueLayout.JAVA_LONG_UNALIGNED);
    }

    /** The objects behind an array of handles. */
    static <T> List<T> objects(long address, long count, Class<T> kind) {
        List<T> objects = new ArrayList<>();
        for (long handle : longs(address, count, 1)) {
            objects.add(Handles.get(handle, kind));
        }
        return objects;
    }

    static View[] views(long address, long count) {
        return objects(address, count, View.class).toArray(new View[0]);
    }

    /** An array of {@code kvb_numbered}. */
    static <T> Map<Integer, T> numbered(long address, long count, LongFunction<T> objectOf) {
        long[] pairs = longs(address, count, 2);
        Map<Integer, T> objects = new HashMap<>();
        for (int at = 0; at < pairs.length; at += 2) {
            if (objects.put(toInt(pairs[at], "a rank or a layer"), objectOf.apply(pairs[at + 1])) != null) {
                throw new IllegalArgumentException("the number " + pairs[at] + " is given twice");
            }
        }
        return objects;
    }

    static String text(long address) {
        if (address == 0) {
            throw new IllegalArgumentException("a string is a null pointer");
        }
        return MemorySegment.ofAddress(address).reinterpret(MOST_BYTES).getString(0);
    }

    /** A JSON object; a null pointer is an empty one. */
    static Fields fields(long address, String what) {
        return new Fields(Json.parse(address == 0 ? "{}" : text(address), what), what);
    }

    static int toInt(long value, String what) {
        if ((int) value != value) {
            throw new IllegalArgumentException(what + " is " + value + ", which does not fit in 32 bits");
        }
        return (int) value;
    }

    static Duration duration(long nanos) {
        if (nanos < 0) {
            throw new IllegalArgumentException("a time cannot be negative, and is " + nanos + " ns");
        }
        return Duration.ofNanos(nanos);
    }

    static Options options(long address) {
        return address == 0 ? Options.defaults() : options(fields(address, "the options"));
    }

    static Options options(Fields fields) {
        Options options = Options.defaults();
        if (fields.has("timeoutNanos")) {
            options = options.timeout(duration(fields.whole("timeoutNanos")));
        }
        if (fields.has("layout")) {
            options = options.layout(fields.text("layout"));
        }
        if (fields.has("requirePath")) {
            options = options.requirePath(fields.texts("requirePath"));
        }
        if (fields.has("readers")) {
            options = options.readers(fields.integer("readers"));
        }
        if (fields.flag("reusable")) {
            options = options.reusable();
        }
        if (fields.has("note")) {
            options = options.note(fields.text("note"));
        }
        fields.refuseOthers();
        return options;
    }
}
