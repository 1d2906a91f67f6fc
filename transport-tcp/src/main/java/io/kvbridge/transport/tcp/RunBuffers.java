package io.kvbridge.transport.tcp;

import io.kvbridge.spi.RunCursor;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs as the array of buffers that one vectored call takes. A buffer cannot be pointed at other memory or span 2 GiB,
 * so each gigabyte of a plane gets buffers of its own, which are reused: nothing is allocated for each block.
 */
final class RunBuffers {
    private static final int MAX_RUNS = 64;
    private static final long MAX_BYTES = 1 << 20;
    private static final int STRETCH_SHIFT = 30;
    /** Enough for the planes of any one model, and a bound on what retired pools can leave behind. */
    private static final int MAX_PLANES = 512;

    /** The buffers over one gigabyte of a plane. */
    private static final class Stretch {
        final ByteBuffer whole;
        final List<ByteBuffer> views = new ArrayList<>();
        long usedInCall;
        int used;

        Stretch(MemorySegment plane, long start) {
            whole = plane.asSlice(start, Math.min(plane.byteSize() - start, 1L << STRETCH_SHIFT))
                    .asByteBuffer();
        }

        ByteBuffer view(long call) {
            if (usedInCall != call) {
                usedInCall = call;
                used = 0;
            }
            if (used == views.size()) {
                views.add(whole.duplicate());
            }
            return views.get(used++);
        }
    }

    private final ByteBuffer[] array = new ByteBuffer[MAX_RUNS + 1];
    private final IdentityHashMap<MemorySegment, @Nullable Stretch[]> planes = new IdentityHashMap<>(4);
    private int count;
    private long call;

    void begin() {
        count = 0;
        call++;
    }

    void add(ByteBuffer buffer) {
        array[count++] = buffer;
    }

    /** Adds up to {@code bytes} from the cursor, which it advances, and returns how many. */
    long addRuns(RunCursor cursor, long bytes) {
        long most = Math.min(bytes, MAX_BYTES);
        long added = 0;
        for (int runs = 0; runs < MAX_RUNS && added < most; runs++) {
            long offset = cursor.offsetInPlane();
            ByteBuffer view =
                    stretch(cursor.segment(), (int) (offset >>> STRETCH_SHIFT)).view(call);
            int start = (int) (offset & ((1L << STRETCH_SHIFT) - 1));
            int length = (int) cursor.contiguous(Math.min(most - added, view.capacity() - start));
            add(view.limit(start + length).position(start));
            cursor.advance(length);
            added += length;
        }
        return added;
    }

    private Stretch stretch(MemorySegment plane, int index) {
        @Nullable Stretch[] stretches = planes.get(plane);
        if (stretches == null) {
            if (planes.size() == MAX_PLANES) {
                planes.clear();
            }
            stretches = new Stretch[(int) (plane.byteSize() >>> STRETCH_SHIFT) + 1];
            planes.put(plane, stretches);
        }
        Stretch stretch = stretches[index];
        if (stretch == null) {
            stretch = new Stretch(plane, (long) index << STRETCH_SHIFT);
            stretches[index] = stretch;
        }
        return stretch;
    }

    ByteBuffer[] array() {
        return array;
    }

    int count() {
        return count;
    }
}
