package io.kvbridge.embed;

import io.kvbridge.Bridge;
import java.lang.foreign.MemorySegment;

/** Entries for handles of any kind. {@code kvbridge.h} documents every entry. */
final class HandleEntries {
    private HandleEntries() {}

    static long release(long handle) {
        return Handles.remove(handle) ? 1 : 0;
    }

    static long take(long handle, long buffer, long capacity) {
        byte[] bytes = Handles.get(handle, byte[].class);
        if (bytes.length <= capacity) {
            Arguments.array(buffer, bytes.length, 1).copyFrom(MemorySegment.ofArray(bytes));
            Handles.remove(handle);
        }
        return bytes.length;
    }

    static long describe(long handle) {
        return Handles.addJson(Descriptions.of(Handles.get(handle, Object.class)));
    }

    static long close(long handle) throws Exception {
        AutoCloseable closeable = Handles.get(handle, AutoCloseable.class);
        if (closeable instanceof Bridge) {
            throw new IllegalArgumentException(
                    "close a bridge with bridge_close, which says whether its memory is free");
        }
        closeable.close();
        return 0;
    }
}
