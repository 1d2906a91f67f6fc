package io.kvbridge.embed;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** The objects that the host knows by number. A number is never used twice, so a stale one is always refused. */
final class Handles {
    private static final Map<Long, Object> OBJECTS = new ConcurrentHashMap<>();

    /** High, so that a count in a handle's place, or a handle cut to 32 bits, names no object. */
    private static final AtomicLong NEXT = new AtomicLong(1L << 48);

    private Handles() {}

    static long add(Object object) {
        long handle = NEXT.getAndIncrement();
        OBJECTS.put(handle, object);
        return handle;
    }

    static long addText(String text) {
        return add(text.getBytes(StandardCharsets.UTF_8));
    }

    static long addJson(Object value) {
        return add(Json.write(value));
    }

    /** An operation's handle also serves as the operation's own kind, such as a grant. */
    static <T> T get(long handle, Class<T> kind) {
        Object object = OBJECTS.get(handle);
        if (object == null) {
            throw new IllegalStateException("the handle " + handle + " was released, or never existed");
        }
        if (!kind.isInstance(object) && object instanceof Pending pending) {
            object = pending.operation();
        }
        if (!kind.isInstance(object)) {
            throw new IllegalArgumentException("the handle " + handle + " is not a " + kind.getSimpleName());
        }
        return kind.cast(object);
    }

    static boolean remove(long handle) {
        return OBJECTS.remove(handle) != null;
    }
}
